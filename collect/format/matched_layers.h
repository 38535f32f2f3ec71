/* The tables of the matched file for what happens below the MPI call. matched.h explains the macros. */
#pragma once

// clang-format off
#define TRANSFER_COLUMNS(V, R, T) \
    V(int64_t, instance, "", "the collective") \
    R(int32_t, sender, RANK, "world rank") \
    R(int32_t, receiver, RANK, "world rank") \
    V(int64_t, bytes, "B", "what arrived") \
    V(int64_t, start, "ns", "when MPI handed it to the transport") \
    V(int64_t, end, "ns", "when the receiver's MPI saw it complete") \
    R(int64_t, send_event, EVENT, "the MPI call in which it was sent") \
    R(int64_t, recv_event, EVENT, "the MPI call in which it arrived")

#define SHARED_COLLECTIVE_COLUMNS(V, R, T) \
    V(int64_t, instance, "", "the collective") \
    R(int32_t, rank, RANK, "world rank") \
    R(int64_t, event, EVENT, "its call")

#define EVENT_SIZE_COLUMNS(V, R, T) \
    R(int64_t, event, EVENT, "a transport call, or a copy on a device") \
    V(int64_t, bytes, "B", "sent, posted, registered or copied")

#define DEVICE_LANE_COLUMNS(V, R, T) \
    R(int32_t, rank, RANK, "world rank") \
    V(int32_t, thread, "", "of its rows in /events") \
    R(int32_t, function, FUNCTION, "whose name is that of the queue")

#define OPENMP_THREAD_COLUMNS(V, R, T) \
    R(int32_t, rank, RANK, "world rank") \
    R(int32_t, site, SITE, "the parallel region") \
    V(int32_t, thread, "", "within the rank") \
    V(int64_t, count, "", "times that it took part") \
    V(int64_t, time, "ns", "in the region") \
    V(int64_t, wait, "ns", "of that, for barriers, locks and tasks")

#define OPENMP_REGION_COLUMNS(V, R, T) \
    R(int32_t, rank, RANK, "world rank") \
    R(int32_t, site, SITE, "the parallel region") \
    V(int32_t, threads, "", "that took part") \
    V(int32_t, slowest_thread, "", "the one with the most work, which is time less wait") \
    V(int64_t, count, "", "times that it ran: the most of any thread") \
    V(int64_t, time, "ns", "the most of any thread") \
    V(int64_t, wait, "ns", "the mean of the threads") \
    V(int64_t, work, "ns", "of the slowest thread") \
    V(int64_t, imbalance, "ns", "that work less the mean: what an even division would save")

#define LAYER_TABLES(TABLE) \
    TABLE(TRANSFER, transfer, "transfers", 0, "a message inside a collective, by sender and start") \
    TABLE(SHARED_COLLECTIVE, shared_collective, "shared_memory_collectives", 0, "a rank's part in a collective that used shared memory in place of transfers") \
    TABLE(EVENT_SIZE, event_size, "event_sizes", 0, "the size of a transport or GPU event, by event") \
    TABLE(DEVICE_LANE, device_lane, "device_lanes", 0, "a thread of /events that is a queue of a device") \
    TABLE(OPENMP_THREAD, openmp_thread, "openmp_threads", 0, "a rank, parallel region and thread") \
    TABLE(OPENMP_REGION, openmp_region, "openmp_regions", 0, "a rank and parallel region")
// clang-format on
