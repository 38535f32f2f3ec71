peat_test_app(blocking_ring apps/blocking_ring.c)
