# The format, once for each build of HDF5.
set(plain_format chunk error journal_source live_reader map matched names packing reader schema source summary totals)
list(TRANSFORM plain_format REPLACE ".+" "format/\\0.c")
peat_library(format_plain ${plain_format})
target_link_libraries(format_plain PUBLIC PkgConfig::ISAL PkgConfig::DEFLATE)

function(peat_format target hdf5)
    peat_library(${target} format/builder.c format/hdf5_source.c format/hdf5_support.c format/matched_reader.c
                 format/matched_writer.c format/parallel_file.c format/rank_writer.c $<TARGET_OBJECTS:format_plain>)
    target_link_libraries(${target} PUBLIC ${hdf5} PkgConfig::ISAL PkgConfig::DEFLATE)
endfunction()
peat_format(format PEAT::hdf5)
if(PEAT_PARALLEL)
    peat_format(format_parallel PEAT::hdf5_parallel)
endif()

# Code on the fast paths. Vector loads of fields that were just stored would wait for them: see core/signature.h.
function(peat_recording target)
    peat_guest(${target})
    target_compile_options(${target} PRIVATE -fno-tree-slp-vectorize)
endfunction()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME collector)
include(layers.cmake)

install(FILES api/tractor.h api/tractor.f90 DESTINATION include)
if(NOT PEAT_FLAVOURS)
    return()
endif()

add_executable(tractor-write format/write_main.c)
peat_tool(tractor-write)
target_link_libraries(tractor-write format)
set_target_properties(tractor-write PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/peat)
install(TARGETS tractor-write DESTINATION libexec/peat)

# The wrappers, from each MPI's own header.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
foreach(flavour IN LISTS PEAT_FLAVOURS)
    add_custom_command(OUTPUT ${generated}/${flavour}.i DEPENDS ${PEAT_MPI_INCLUDE_${flavour}}/mpi.h
                       COMMAND ${PEAT_MPICC_${flavour}} -E ${PEAT_MPI_PROBE} -o ${generated}/${flavour}.i)
    list(APPEND headers ${generated}/${flavour}.i)
    list(APPEND header_arguments ${flavour}=${generated}/${flavour}.i)
    list(APPEND stubs ${generated}/stubs_${flavour}.c)
endforeach()
add_custom_command(OUTPUT ${generated}/function_list.h ${generated}/function_table.c ${stubs}
                   COMMAND Python3::Interpreter mpi/generate.py mpi/functions.txt ${generated} ${header_arguments}
                   DEPENDS mpi/generate.py mpi/functions.txt ${headers} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
add_custom_target(wrappers DEPENDS ${generated}/function_list.h)

set(core clock command counters drain finish folder launch layer modules nesting recorder regions settings sites stacks
    store warn writes)
list(TRANSFORM core REPLACE ".+" "core/\\0.c")
add_library(core OBJECT ${core} format/error.c format/map.c format/names.c format/packing.c format/schema.c format/totals.c)
peat_recording(core)
if(PEAT_PAPI)
    file(REAL_PATH ${PAPI_LIBRARY} papi_file)
    string(REGEX REPLACE "(\\.so\\.[0-9]+\\.[0-9]+)\\..*" "\\1" papi_file ${papi_file}) # its soname
    target_compile_definitions(core PRIVATE PAPI_LIBRARY="${papi_file}")
    target_include_directories(core SYSTEM PRIVATE ${PAPI_INCLUDE})
endif()

set(adapter call callers collectives communicators completion creation datatypes dispatch filter library lifetime
    members point_to_point requests spawn volumes)
list(TRANSFORM adapter REPLACE ".+" "mpi/\\0.c")
foreach(flavour IN LISTS PEAT_FLAVOURS)
    set(library tractor.${flavour})
    add_library(${library} SHARED ${adapter} ${generated}/function_table.c ${generated}/stubs_${flavour}.c)
    peat_recording(${library})
    add_dependencies(${library} wrappers)
    target_include_directories(${library} SYSTEM PRIVATE ${PEAT_MPI_INCLUDE_${flavour}} ${generated})
    target_link_libraries(${library} PRIVATE core Threads::Threads ${CMAKE_DL_LIBS})
    target_link_options(${library} PRIVATE -Wl,--no-undefined -Wl,-z,now -Wl,-z,nodelete)
    install(TARGETS ${library} DESTINATION lib)
endforeach()

# Its functions must end in jumps, so it is optimised in every kind of build.
if(mpich IN_LIST PEAT_FLAVOURS)
    add_library(tractor-linked STATIC linked/linked.c)
    set_target_properties(tractor-linked PROPERTIES OUTPUT_NAME tractor.mpich POSITION_INDEPENDENT_CODE ON
                          ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
    add_dependencies(tractor-linked wrappers)
    target_compile_options(tractor-linked PRIVATE -O2)
    target_include_directories(tractor-linked SYSTEM PRIVATE ${generated})
    install(TARGETS tractor-linked DESTINATION lib)
endif()

# Not sanitized: the launcher is also run with a collector preloaded, which the sanitizer refuses.
add_executable(tractor launcher/main.c launcher/choose.c launcher/help.c core/command.c core/settings.c
               format/error.c format/totals.c)
peat_guest(tractor)
target_compile_definitions(tractor PRIVATE OPENMP_RUNTIME="${PEAT_OPENMP_RUNTIME}")
add_dependencies(tractor wrappers)
target_include_directories(tractor SYSTEM PRIVATE ${generated})
install(TARGETS tractor DESTINATION bin)
