/* The tables of the matched file for what happens below the MPI call. matched.h explains the macros. */
#pragma once

// clang-format off
#define TRANSFER_COLUMNS(V, R, T) \
    V(int64_t, instance, "", "the collective") \
    R(int32_t, sender, RANK, "world rank") \
    R(int32_t, receiver, RANK, "world rank") \
    V(int64_t, bytes, "B", "what arrived") \
    V(int64_t, start, "ns", "from the start of the run") \
    V(int64_t, end, "ns", "from the start of the run")

#define LAYER_TABLES(TABLE) \
    TABLE(TRANSFER, transfer, "transfers", 0, "a message inside a collective")
// clang-format on
