peat_test_app(odd_shapes bench/odd_shapes.c OPTIONS -O2 -pthread)
