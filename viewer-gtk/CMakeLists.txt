pkg_check_modules(GTK QUIET IMPORTED_TARGET gtk4>=4.8)
pkg_check_modules(DRAWING QUIET IMPORTED_TARGET GLOBAL gio-2.0 pangocairo cairo-pdf cairo-svg)
find_program(GLIB_COMPILE_RESOURCES glib-compile-resources)
if(GTK_FOUND AND DRAWING_FOUND AND GLIB_COMPILE_RESOURCES)
    set(found ON)
endif()
peat_part("gtv" "${found}" "it needs GTK 4.8 or later")
if(NOT found)
    return()
endif()

# All that needs no display. It is not linked to GTK, so it cannot come to use it.
set(data analyses choice details links loaded panes rebuild sheet store target walk)
set(draw band band_links band_plots chart export fold layout paint paint_frame paint_links palette pen png scene)
list(TRANSFORM data REPLACE ".+" "data/\\0.c")
list(TRANSFORM draw REPLACE ".+" "draw/\\0.c")
peat_library(viewer ${data} ${draw})
target_link_libraries(viewer PUBLIC analyses exchange_serial PkgConfig::ISAL PkgConfig::DRAWING)

add_custom_command(OUTPUT resources.c DEPENDS ui/resources.xml ui/window.ui ui/menus.ui ui/load_dialog.ui
                   COMMAND ${GLIB_COMPILE_RESOURCES} --generate-source --sourcedir ${CMAKE_CURRENT_SOURCE_DIR}/ui
                           --target resources.c ${CMAKE_CURRENT_SOURCE_DIR}/ui/resources.xml)
set(ui actions errand files gestures index_list labels load_dialog main navigate opening pane start timeline window)
list(TRANSFORM ui REPLACE ".+" "ui/\\0.c")
peat_program(gtv ${ui} ${CMAKE_CURRENT_BINARY_DIR}/resources.c)
target_compile_definitions(gtv PRIVATE G_LOG_DOMAIN="gtv" GDK_VERSION_MIN_REQUIRED=GDK_VERSION_4_8)
target_link_libraries(gtv viewer PkgConfig::GTK)
