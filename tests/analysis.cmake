# Synthetic traces, for the tests and benchmarks of every tool that reads one.
add_executable(synth synth/main.c synth/script.c synth/shapes.c)
peat_tool(synth)
target_link_libraries(synth format PkgConfig::GLIB)
