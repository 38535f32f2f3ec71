peat_program(tconv csv.c extract.c files.c labels.c main.c perfetto.c selection.c sink.c)
target_link_libraries(tconv PRIVATE analyses_base format)

pkg_check_modules(OTF2 QUIET IMPORTED_TARGET otf2>=3.0)
peat_part("tconv's OTF2 modes" "${OTF2_FOUND}" "they need OTF2 3.0 or later")
if(OTF2_FOUND)
    set(otf2 catalogue draft export export_definitions export_events import import_calls import_events
        import_tables members operations support)
    list(TRANSFORM otf2 REPLACE ".+" "otf2/\\0.c")
    target_sources(tconv PRIVATE ${otf2})
    target_compile_definitions(tconv PRIVATE PEAT_OTF2)
    target_link_libraries(tconv PRIVATE PkgConfig::OTF2)
endif()
