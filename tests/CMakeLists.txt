# Each system/test_*.py is one test. Each *.cmake here builds what one part's tests need.

# To test one MPI alone, ci/test-mpis sets PEAT_TEST_MPI, PEAT_TEST_MPIEXEC and PEAT_TEST_LIBRARY_PATH.
if(PEAT_TEST_MPI)
    set(PEAT_FLAVOURS ${PEAT_TEST_MPI})
endif()

# The tests read files with h5py, which the first Python on the path may lack.
function(peat_has_h5py result candidate)
    execute_process(COMMAND ${candidate} -c "import h5py" RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
    if(failed)
        set(${result} FALSE PARENT_SCOPE)
    endif()
endfunction()
find_program(PEAT_TEST_PYTHON python3 VALIDATOR peat_has_h5py REQUIRED)

# An MPI's other programs lie beside its mpicc: mpicc.mpich gives mpiexec.mpich.
function(peat_mpi_program result flavour program)
    string(REGEX REPLACE "[^/.]+([^/]*)$" "${program}\\1" path ${PEAT_MPICC_${flavour}})
    set(${result} ${path} PARENT_SCOPE)
endfunction()

# peat_test_app(NAME SOURCE... [FLAVOURS mpich] [OPTIONS -fopenmp -lm] [DEPENDS FILE_OR_TARGET...])
# Builds apps/FLAVOUR/NAME with each MPI's own wrapper, as a user would. The first source's suffix
# (.c, .cpp or .f90) picks the wrapper. The target is app_NAME.
function(peat_test_app name)
    cmake_parse_arguments(PARSE_ARGV 1 app "" "" "FLAVOURS;OPTIONS;DEPENDS")
    list(TRANSFORM app_UNPARSED_ARGUMENTS PREPEND ${PROJECT_SOURCE_DIR}/tests/ REGEX "^[^/]"
         OUTPUT_VARIABLE sources)
    list(GET sources 0 first)
    if(PEAT_TEST_LIBRARY_PATH)
        list(APPEND app_OPTIONS -Wl,--disable-new-dtags,-rpath,${PEAT_TEST_LIBRARY_PATH})
    endif()
    foreach(flavour IN LISTS PEAT_FLAVOURS)
        if(app_FLAVOURS AND NOT flavour IN_LIST app_FLAVOURS)
            continue()
        endif()
        set(compiler ${PEAT_MPICC_${flavour}})
        if(first MATCHES "\\.cpp$")
            peat_mpi_program(compiler ${flavour} mpicxx)
        elseif(first MATCHES "\\.[fF]90$")
            peat_mpi_program(compiler ${flavour} mpif90)
        endif()
        set(folder ${PROJECT_BINARY_DIR}/tests/apps/${flavour})
        file(MAKE_DIRECTORY ${folder})
        add_custom_command(OUTPUT ${folder}/${name} DEPENDS ${sources} ${app_DEPENDS} WORKING_DIRECTORY ${folder}
                           COMMAND ${compiler} -g -O1 -D_GNU_SOURCE -I${PROJECT_SOURCE_DIR}
                                   -I${PROJECT_SOURCE_DIR}/collect/api ${sources} -o ${name} ${app_OPTIONS}
                           VERBATIM)
        list(APPEND outputs ${folder}/${name})
    endforeach()
    add_custom_target(app_${name} ALL DEPENDS ${outputs})
endfunction()

# peat_test_preload(NAME SOURCE...) builds tests/libNAME.so, never sanitized.
function(peat_test_preload name)
    add_library(${name} MODULE ${ARGN})
    target_link_libraries(${name} PRIVATE ${CMAKE_DL_LIBS})
    set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endfunction()

peat_test_preload(yield apps/preload_yield.c)

set(configuration "[build]\nsanitized = ${PEAT_SANITIZE}\npmat_flavour = ${PEAT_PARALLEL_FLAVOUR}\n")
string(APPEND configuration "another_mpi = ${PEAT_TEST_MPI}\n[mpiexec]\n")
foreach(flavour IN LISTS PEAT_FLAVOURS)
    peat_mpi_program(launcher ${flavour} mpiexec)
    if(PEAT_TEST_MPIEXEC)
        set(launcher ${PEAT_TEST_MPIEXEC})
    endif()
    string(APPEND configuration "${flavour} = ${launcher}\n")
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/tests/harness.ini CONTENT "${configuration}")

file(GLOB scripts CONFIGURE_DEPENDS system/test_*.py)
foreach(script IN LISTS scripts)
    get_filename_component(name ${script} NAME_WE)
    string(REGEX REPLACE "^test_" "" test ${name})
    add_test(NAME ${test} COMMAND ${PEAT_TEST_PYTHON} -B -m unittest -v ${name}
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/system)
    set_tests_properties(${test} PROPERTIES ENVIRONMENT PEAT_BUILD=${PROJECT_BINARY_DIR})
endforeach()
# These compare times that a program took, which another test on the same cores would disturb.
set_tests_properties(layer_openmp pet_runs planted tour urpu viewer_window PROPERTIES RUN_SERIAL ON)

file(GLOB fragments CONFIGURE_DEPENDS *.cmake)
foreach(fragment IN LISTS fragments)
    include(${fragment})
endforeach()
