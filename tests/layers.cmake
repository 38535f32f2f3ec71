# The programs for the tests of the optional layers. Where one is not built, its tests are skipped.
peat_test_app(layer_traffic apps/layer_traffic.c DEPENDS apps/inside.h OPTIONS -pthread)

# GCC and clang reach the OpenMP runtime in different ways, so the program is built by both.
function(peat_openmp_app name compiler source)
    set(program ${PROJECT_BINARY_DIR}/tests/apps/${name})
    add_custom_command(OUTPUT ${program} DEPENDS ${source} VERBATIM
                       COMMAND ${compiler} -g -O1 -D_GNU_SOURCE -fopenmp ${CMAKE_CURRENT_SOURCE_DIR}/${source}
                               -o ${program} ${ARGN})
    add_custom_target(app_${name} ALL DEPENDS ${program})
endfunction()

find_program(PEAT_TEST_CLANG clang)
find_program(PEAT_TEST_GCC gcc)
find_library(PEAT_TEST_OPENCL OpenCL)
find_library(PEAT_TEST_LEVEL_ZERO ze_loader)
if(TARGET ompstat-library AND PEAT_OPENMP_RUNTIME AND PEAT_TEST_CLANG AND PEAT_TEST_GCC AND PEAT_MPICC_mpich)
    set(mpi_clang ${PEAT_MPICC_mpich} -cc=${PEAT_TEST_CLANG})
    peat_openmp_app(openmp_gcc ${PEAT_TEST_GCC} apps/layer_openmp.c -DNO_MPI)
    peat_openmp_app(openmp_clang ${PEAT_TEST_CLANG} apps/layer_openmp.c -DNO_MPI)
    peat_openmp_app(openmp_mpi_gcc ${PEAT_MPICC_mpich} apps/layer_openmp.c)
    peat_openmp_app(openmp_mpi_clang "${mpi_clang}" apps/layer_openmp.c)
    peat_openmp_app(openmp_costs "${mpi_clang}" bench/layer_costs.c)
    peat_test_app(layer_costs bench/layer_costs.c FLAVOURS openmpi OPTIONS -fopenmp)
    peat_test_preload(empty_ompt_tool bench/empty_ompt_tool.c)
    target_include_directories(empty_ompt_tool SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/collect/ompt)
    if(PEAT_OPENCL_INCLUDE AND PEAT_TEST_OPENCL)
        peat_test_app(layer_opencl apps/layer_opencl.c FLAVOURS mpich OPTIONS ${PEAT_TEST_OPENCL})
        peat_test_app(layer_hybrid apps/layer_hybrid.c FLAVOURS mpich OPTIONS -fopenmp ${PEAT_TEST_OPENCL})
    endif()
endif()

if(PEAT_LEVEL_ZERO_INCLUDE AND PEAT_TEST_LEVEL_ZERO)
    peat_test_preload(ze_driver apps/stand_in_ze_driver.c)
    peat_test_app(layer_level_zero apps/layer_level_zero.c FLAVOURS mpich OPTIONS ${PEAT_TEST_LEVEL_ZERO})
endif()

if(PEAT_VERBS_INCLUDE AND PEAT_PSM2_INCLUDE)
    add_library(stand_in_network SHARED apps/stand_in_network.c)
    set_target_properties(stand_in_network PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    peat_test_app(layer_network apps/layer_network.c FLAVOURS mpich DEPENDS stand_in_network
                  OPTIONS $<TARGET_FILE:stand_in_network> -Wl,-rpath,${PROJECT_BINARY_DIR}/tests)
endif()
