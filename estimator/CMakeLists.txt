# The shipped profiles are compiled in, so that pet finds them wherever it is, and installed as examples.
file(GLOB profiles CONFIGURE_DEPENDS profiles/*.ini)
set(shipped "")
foreach(profile IN LISTS profiles)
    get_filename_component(name ${profile} NAME_WE)
    file(READ ${profile} bytes HEX)
    string(REGEX REPLACE ".." "\\\\x\\0" bytes "${bytes}")
    string(APPEND shipped "{\"${name}\", \"${bytes}\"},\n")
endforeach()
file(CONFIGURE OUTPUT shipped_profiles.h CONTENT "${shipped}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${profiles})
install(FILES ${profiles} DESTINATION share/peat/profiles)

peat_library(estimator_files key_file.c quantity.c network/profile.c regions/regions.c)
target_include_directories(estimator_files PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(estimator_files PUBLIC analyses_base)

peat_program(urpu regions/loop.c regions/survey.c regions/urpu.c)
target_link_libraries(urpu estimator_files format)

set(sources compare estimate request sweep fit/fit fit/samples load/load load/rows network/cost network/schedule
    timing/classes timing/collectives timing/lane timing/model timing/pace timing/plans timing/retime timing/sharing
    timing/walk)
list(TRANSFORM sources APPEND .c)
peat_library(estimator ${sources})
target_link_libraries(estimator PUBLIC estimator_files pmat_core)

peat_program(pet pet.c)
if(PEAT_PARALLEL)
    target_sources(pet PRIVATE network/measure.c)
    target_compile_definitions(pet PRIVATE PEAT_PARALLEL)
    target_link_libraries(pet estimator exchange_mpi)
else()
    target_link_libraries(pet estimator exchange_serial)
endif()
peat_part("pet --measure" "${PEAT_PARALLEL}" "it needs what pmat needs, and pet then runs on one process")
