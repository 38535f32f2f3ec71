peat_test_app(patterns bench/patterns.c OPTIONS -O2)
peat_test_app(kernels apps/kernels.c)
peat_test_preload(close bench/preload_close.c)
