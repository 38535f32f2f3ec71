# Synthetic traces, for the tests and benchmarks of every tool that reads one.
add_executable(synth synth/main.c synth/script.c synth/shapes.c)
peat_tool(synth)
target_link_libraries(synth format PkgConfig::GLIB)

peat_test_app(named_payloads apps/named_payloads.c OPTIONS -pthread -Wno-stringop-overflow)
peat_test_app(planted apps/planted.c OPTIONS -O0) # each call keeps its own site and line
peat_test_preload(skew apps/preload_skew.c)

add_executable(print_tables synth/print_tables.c)
peat_tool(print_tables)
target_link_libraries(print_tables format)
