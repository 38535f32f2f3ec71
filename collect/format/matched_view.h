/* The tables of the matched file that let a viewer read little. matched.h explains the macros, and
 * analyses/overview.h the shape of the pyramid. */
#pragma once

// clang-format off
#define VIEW_BIN_COLUMNS(V, R, T) \
    V(int64_t, start, "ns", "of its first event") \
    V(int64_t, end, "ns", "the start of the next bin, or else the end of the rank's events") \
    V(int64_t, first_share, "row", "of its rows in /view_shares") \
    V(int64_t, first_open, "row", "of its rows in /view_open_calls") \
    V(int32_t, share_count, "", "its rows in /view_shares; 0 with -m, and for 256 events with over 128") \
    V(int32_t, open_count, "", "its rows in /view_open_calls") \
    V(int64_t, earliest_send, "ns", "of the messages that its events receive; at most start") \
    V(int64_t, latest_arrival, "ns", "of the messages that its events send; at least start")

#define VIEW_PLACE_COLUMNS(V, R, T) \
    R(int32_t, function, FUNCTION, "the function or region") \
    R(int32_t, site, SITE, "where it was called") \
    V(int32_t, thread, "", "within the rank") \
    V(int8_t, depth, "", "among the thread's events of the same layer")

#define VIEW_SHARE_COLUMNS(V, R, T) \
    VIEW_PLACE_COLUMNS(V, R, T) \
    V(int64_t, count, "", "events that start in the bin") \
    V(int64_t, time, "ns", "of events, within the bin") \
    V(int64_t, wait, "ns", "the part of that spent waiting")

#define VIEW_CALL_COLUMNS(V, R, T) \
    VIEW_PLACE_COLUMNS(V, R, T) \
    R(int64_t, event, EVENT, "the call") \
    V(int64_t, start, "ns", "as in /events") \
    V(int64_t, duration, "ns", "as in /events") \
    V(int64_t, wait, "ns", "as in /events")

#define VIEW_COUNTER_COLUMNS(V, R, T) \
    V(double, change, "", "before and inside the bin's events")

#define ARRIVAL_COLUMNS(V, R, T) \
    R(int64_t, event, EVENT, "its recv_done_event, or without one its recv_event") \
    R(int64_t, message, MESSAGE, "the message")

#define VIEW_TABLES(TABLE) \
    TABLE(VIEW_BIN, view_bin, "view_bins", 0, "256 events of a rank, or 4 bins of the level below; by rank, level, start") \
    TABLE(VIEW_SHARE, view_share, "view_shares", 0, "the events of one site, thread and depth in a bin") \
    TABLE(VIEW_CALL, view_call, "view_open_calls", 0, "an earlier event that is still open at the start of a bin") \
    TABLE(VIEW_COUNTER, view_counter, "view_counters", 0, "a bin and counter, by bin") \
    TABLE(ARRIVAL, arrival, "arrivals", 0, "a message, by the event that receives it")
// clang-format on
