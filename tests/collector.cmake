peat_test_app(workload bench/workload.c OPTIONS -O2)
