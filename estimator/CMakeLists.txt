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
install(FILES ${profiles} DESTINATION share/peat/profiles COMPONENT pet)

peat_library(estimator_files key_file.c quantity.c network/profile.c regions/regions.c)
target_include_directories(estimator_files PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(estimator_files PUBLIC analyses_base)

peat_program(urpu regions/loop.c regions/survey.c regions/urpu.c)
target_link_libraries(urpu estimator_files analyses_base format)

set(sources compare estimate request sweep fit/eager_limit fit/fit fit/samples fit/terms load/load load/rows
    network/cost network/schedule timing/classes timing/collectives timing/lane timing/model timing/pace timing/plans
    timing/retime timing/sharing timing/walk)
list(TRANSFORM sources APPEND .c)
peat_library(estimator ${sources})
target_link_libraries(estimator PUBLIC estimator_files pmat_core)

peat_program(pet pet.c hand_over.c)
target_link_libraries(pet estimator exchange_serial)

set(folder ${PROJECT_BINARY_DIR}/libexec/peat)
file(MAKE_DIRECTORY ${folder})
if(PEAT_PARALLEL)
    add_executable(pet-parallel pet.c hand_over.c)
    peat_tool(pet-parallel)
    target_link_libraries(pet-parallel estimator exchange_mpi)
    set_target_properties(pet-parallel PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder})
    add_dependencies(pet pet-parallel)
    install(TARGETS pet-parallel DESTINATION libexec/peat COMPONENT pet)
endif()

# A replay calls from file to file for every message.
if(PEAT_HAS_LTO AND NOT PEAT_SANITIZE)
    set_target_properties(estimator pet PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)
    if(PEAT_PARALLEL)
        set_target_properties(pet-parallel PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)
    endif()
endif()

# pet --measure is a program for each MPI, linked by that MPI's wrapper. It needs no HDF5.
separate_arguments(link_flags NATIVE_COMMAND "${CMAKE_EXE_LINKER_FLAGS}")
foreach(flavour IN LISTS PEAT_FLAVOURS)
    set(objects measure_${flavour})
    add_library(${objects} OBJECT measure/experiments.c measure/main.c measure/measure.c)
    peat_tool(${objects})
    target_include_directories(${objects} SYSTEM PRIVATE ${PEAT_MPI_INCLUDE_${flavour}})
    target_link_libraries(${objects} PRIVATE PkgConfig::GLIB)
    set(program ${folder}/pet-measure.${flavour})
    add_custom_command(OUTPUT ${program}
                       DEPENDS ${objects} $<TARGET_OBJECTS:${objects}> estimator_files analyses_base format_plain
                       COMMAND ${PEAT_MPICC_${flavour}} ${link_flags} $<TARGET_PROPERTY:${objects},LINK_OPTIONS>
                               $<TARGET_OBJECTS:${objects}> $<TARGET_FILE:estimator_files>
                               $<TARGET_FILE:analyses_base> $<TARGET_FILE:format_plain> ${GLIB_LINK_LIBRARIES} -lm
                               -o ${program}
                       COMMAND_EXPAND_LISTS VERBATIM)
    add_custom_target(pet_measure_${flavour} DEPENDS ${program})
    add_dependencies(pet pet_measure_${flavour})
    install(PROGRAMS ${program} DESTINATION libexec/peat COMPONENT pet)
endforeach()
if(PEAT_FLAVOURS OR PEAT_PARALLEL)
    target_compile_definitions(pet PRIVATE PEAT_HAS_MPI)
endif()
peat_part("pet --measure" "${PEAT_FLAVOURS}" "it needs MPI")
