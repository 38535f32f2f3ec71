# What the tools share that needs no matched trace in memory. A program links `format` or `format_parallel`
# after it.
find_library(IBERTY_LIBRARY iberty REQUIRED)
find_path(IBERTY_INCLUDE libiberty/demangle.h REQUIRED)
peat_library(analyses_base run.c support/text.c support/tool.c symbols.c symbols_module.c support/grid.c
             report.c report/costs.c report/digest.c report/loose_ends.c report/page.c report/print.c
             report/print_loose_ends.c report/run.c report/sums.c report/threads.c)
target_include_directories(analyses_base SYSTEM PRIVATE ${IBERTY_INCLUDE})
target_link_libraries(analyses_base PUBLIC PkgConfig::GLIB PkgConfig::DW PkgConfig::JANSSON ${IBERTY_LIBRARY} m)
# Sums of the times in a damaged trace may wrap around, but must not be undefined.
target_compile_options(analyses_base PUBLIC -fwrapv)

peat_program(ctt ctt/calls.c ctt/difference.c ctt/listing.c ctt/main.c ctt/output.c ctt/profile.c ctt/scan.c
             ctt/selection.c ctt/spool.c)
target_link_libraries(ctt PRIVATE analyses_base format)

peat_program(ompstat openmp_main.c openmp_files.c)
target_link_libraries(ompstat PRIVATE analyses_base format)
