peat_test_app(patterns bench/patterns.c OPTIONS -O2)
peat_test_app(kernels apps/kernels.c)
peat_test_preload(close bench/preload_close.c)

add_executable(core_distance bench/core_distance.c)
peat_tool(core_distance)
target_link_libraries(core_distance pthread)

add_executable(estimator_files_test unit/estimator_files.c)
peat_tool(estimator_files_test)
target_link_libraries(estimator_files_test estimator_files analyses_base format)
add_test(NAME estimator_files COMMAND estimator_files_test)
