include(base.cmake)

# A program links `analyses`, and after it `exchange_serial` or `exchange_mpi`, which bring the format.
set(sources analyses blame critical_path deadlock delays efficiency findings ideal instances leftovers links openmp
    matrix overview overview_write rankings statistics steps stretches timing trace unfinished waits waits_collectives wording
    parallel/exchange parallel/replay parallel/router support/column support/resources support/sort)
list(TRANSFORM sources APPEND .c)
peat_library(analyses ${sources})
target_link_libraries(analyses PUBLIC analyses_base)

peat_library(exchange_serial parallel/serial.c)
target_link_libraries(exchange_serial PUBLIC analyses_base format)
if(PEAT_PARALLEL)
    peat_library(exchange_mpi parallel/mpi.c)
    target_link_libraries(exchange_mpi PUBLIC analyses_base format_parallel)
endif()
