# Finds up to two MPIs, one of each binary interface. A collector needs only its MPI's header.
# Sets PEAT_FLAVOURS, and for each flavour PEAT_MPICC_<flavour> and PEAT_MPI_INCLUDE_<flavour>.

set(PEAT_MPICC_mpich "" CACHE FILEPATH "The C compiler wrapper of MPICH, MVAPICH, Intel MPI or Cray MPICH")
set(PEAT_MPICC_openmpi "" CACHE FILEPATH "The C compiler wrapper of Open MPI")

set(PEAT_MPI_PROBE ${PROJECT_BINARY_DIR}/mpi_probe.c)
file(CONFIGURE OUTPUT ${PEAT_MPI_PROBE} CONTENT "#include <mpi.h>\n#ifdef OPEN_MPI\npeat_is_openmpi\n#endif\n")

set(PEAT_FLAVOURS "")
foreach(name IN ITEMS ${PEAT_MPICC_mpich} ${PEAT_MPICC_openmpi} ${MPI_C_COMPILER} mpicc.mpich mpicc.openmpi mpicc cc)
    unset(wrapper CACHE)
    find_program(wrapper ${name})
    if(NOT wrapper)
        continue()
    endif()
    execute_process(COMMAND ${wrapper} -E ${PEAT_MPI_PROBE} OUTPUT_VARIABLE text RESULT_VARIABLE failed ERROR_QUIET)
    set(flavour mpich)
    if(text MATCHES "peat_is_openmpi")
        set(flavour openmpi)
    endif()
    if(NOT failed AND NOT flavour IN_LIST PEAT_FLAVOURS AND text MATCHES "\"([^\"\n]*)/mpi\\.h\"")
        list(APPEND PEAT_FLAVOURS ${flavour})
        set(PEAT_MPI_INCLUDE_${flavour} ${CMAKE_MATCH_1})
        set(PEAT_MPICC_${flavour} ${wrapper})
    endif()
endforeach()
unset(wrapper CACHE)

foreach(flavour mpich openmpi)
    peat_part(libtractor.${flavour}.so "${PEAT_MPI_INCLUDE_${flavour}}" "set PEAT_MPICC_${flavour} to its mpicc")
endforeach()
