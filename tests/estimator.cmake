peat_test_app(patterns bench/patterns.c OPTIONS -O2)
peat_test_app(kernels apps/kernels.c)
