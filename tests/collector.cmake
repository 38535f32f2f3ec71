# What the collector's tests and benchmark run. The target collector_tests builds it all.
add_executable(test_packing unit/packing.c)
peat_tool(test_packing)
target_link_libraries(test_packing format_plain PkgConfig::GLIB)
set_target_properties(test_packing PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_test(NAME packing COMMAND test_packing)

peat_test_app(workload bench/workload.c OPTIONS -O2 -pthread)
if(NOT PEAT_FLAVOURS OR PEAT_SANITIZE)
    return()
endif()

peat_test_preload(network apps/preload_network.c)
peat_test_app(scenarios apps/scenarios/main.c apps/scenarios/collectives.c apps/scenarios/communicators.c
              apps/scenarios/messages.c apps/scenarios/process.c DEPENDS apps/scenarios/scenario.h apps/inside.h
              OPTIONS -pthread -Wno-stringop-overflow)
peat_test_app(exceptions apps/exceptions.cpp OPTIONS -finstrument-functions -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX)
peat_test_app(wrapped apps/wrapped.c)
set(programs app_workload app_scenarios app_exceptions app_wrapped)

find_library(PEAT_TEST_SDE sde)
if(PEAT_PAPI AND PEAT_TEST_SDE)
    peat_test_app(counted apps/counted.c OPTIONS -isystem ${PAPI_INCLUDE} ${PEAT_TEST_SDE})
    list(APPEND programs app_counted)
endif()

find_program(PEAT_TEST_FORTRAN gfortran)
if(PEAT_TEST_FORTRAN)
    foreach(binding HEADER MODULE F08)
        string(TOLOWER bindings_${binding} name)
        # Each has its own folder for modules, since they are built at once.
        foreach(flavour IN LISTS PEAT_FLAVOURS)
            file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/tests/apps/${flavour}/${name}.modules)
        endforeach()
        peat_test_app(${name} ${PROJECT_SOURCE_DIR}/collect/api/tractor.f90 apps/bindings.F90 apps/bindings_c.c
                      OPTIONS -DUSE_${binding} -J${name}.modules -fallow-argument-mismatch -w)
        list(APPEND programs app_${name})
    endforeach()
endif()

list(TRANSFORM PEAT_FLAVOURS PREPEND tractor. OUTPUT_VARIABLE collectors)
add_custom_target(collector_tests)
add_dependencies(collector_tests ${programs} ${collectors} tractor tractor-write network yield)
if(NOT PEAT_TEST_MPI) # ci/test-mpis borrows the one of the main build
    add_dependencies(collector_tests mat)
endif()
