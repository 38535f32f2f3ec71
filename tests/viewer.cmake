peat_test_preload(slow_disk apps/preload_slow_disk.c)
