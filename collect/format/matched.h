/* The tables of the matched file, each declared once. A row is a C struct here, and in the file each of its
 * fields is a dataset. The reference in docs/matched-file.md is printed from this. */
#pragma once

#include "collect/format/matched_layers.h"
#include "collect/format/matched_view.h"
#include "collect/format/schema.h"

#define MATCHED_FORMAT_VERSION 1
#define MATCHED_SUFFIX ".trace.h5"

/* V is a value with its unit, R a row of another table or -1, and T text. */
// clang-format off
#define NODE_COLUMNS(V, R, T) \
    T(name, "host name") \
    V(int64_t, clock_offset, "ns", "added to the node's wall clock, at the middle of the run") \
    V(double, clock_drift, "ppm", "added to the rate of its clock") \
    V(int64_t, clock_uncertainty, "ns", "of the offset; -1 if no traffic bounds it")

#define RANK_COLUMNS(V, R, T) \
    R(int32_t, node, NODE, "its host; -1 if its file is missing") \
    V(int64_t, first_event, "row", "of its rows in /events") \
    V(int64_t, event_count, "", "its rows in /events") \
    V(int64_t, first_message, "row", "of the rows in /messages that it sent") \
    V(int64_t, message_count, "", "its rows in /messages") \
    V(int64_t, first_collective, "row", "of its rows in /collectives") \
    V(int64_t, collective_count, "", "its rows in /collectives") \
    V(int64_t, wall_time, "ns", "from the end of Init to the start of Finalize, less what was gated off") \
    V(int64_t, mpi_time, "ns", "in the outermost MPI calls of the Init thread, within wall_time") \
    V(int64_t, tracer_time, "ns", "in the tracer's flushes, likewise") \
    V(int64_t, useful_time, "ns", "wall_time less mpi_time and tracer_time; the slowest rank has the most") \
    V(int32_t, threads, "", "threads that recorded") \
    V(int32_t, complete, "", "1 if the trace runs to the end of Finalize")

#define SPAN_COLUMNS(V, R, T) \
    R(int32_t, rank, RANK, "world rank") \
    V(int64_t, start, "ns", "from the start of the run") \
    V(int64_t, end, "ns", "from the start of the run")

#define SETTING_COLUMNS(V, R, T) \
    T(name, "without PEAT_TRACTOR_") \
    T(value, "as given to the lowest rank")

#define COMMUNICATOR_COLUMNS(V, R, T) \
    T(name, "as the program named it, or else the call that made it") \
    V(int32_t, size, "", "members, of both groups for an inter-communicator") \
    R(int32_t, site, SITE, "where it was made")

#define NEIGHBOUR_COLUMNS(V, R, T) \
    R(int32_t, rank, RANK, "world rank") \
    R(int32_t, comm, COMMUNICATOR, "with a topology") \
    R(int32_t, source, RANK, "a rank that it receives from in a neighbourhood collective")

#define FUNCTION_COLUMNS(V, R, T) \
    T(name, "of the function or region") \
    T(layer, "mpi, user, openmp, gpu, transport or tracer")

#define SITE_COLUMNS(V, R, T) \
    T(symbol, "the calling function, demangled; empty if unknown") \
    T(file, "source file; empty if unknown") \
    V(int32_t, line, "", "source line; 0 if unknown") \
    T(module, "path of the program or library") \
    R(int32_t, caller, SITE, "the next frame of the call stack") \
    R(int32_t, function, FUNCTION, "what is called here; -1 for an outer frame") \
    V(int64_t, address, "", "a return address of this site, as the module was linked")

#define EVENT_COLUMNS(V, R, T) \
    R(int32_t, rank, RANK, "world rank") \
    V(int64_t, start, "ns", "from the start of the run") \
    V(int64_t, duration, "ns", "with all that it encloses") \
    R(int32_t, function, FUNCTION, "the function or region") \
    R(int32_t, site, SITE, "where it was called") \
    V(int32_t, thread, "", "within the rank; 0 is the one that initialised MPI") \
    V(int64_t, wait, "ns", "the first part of the duration, spent waiting for the culprit") \
    R(int8_t, wait_state, WAIT_STATE, "why it waited; row 0 is none") \
    R(int32_t, culprit, RANK, "the rank waited for")

#define MESSAGE_COLUMNS(V, R, T) \
    R(int32_t, sender, RANK, "world rank") \
    R(int32_t, receiver, RANK, "world rank") \
    V(int32_t, tag, "", "as sent") \
    R(int32_t, comm, COMMUNICATOR, "its communicator") \
    V(int64_t, bytes, "B", "what arrived") \
    V(int64_t, start, "ns", "entry of send_event") \
    V(int64_t, end, "ns", "exit of recv_done_event; without one, the later of the two entries") \
    R(int64_t, send_event, EVENT, "the call that starts the send") \
    R(int64_t, send_done_event, EVENT, "the call that completes it") \
    R(int64_t, recv_event, EVENT, "the call that starts the receive") \
    R(int64_t, recv_done_event, EVENT, "the call that completes it") \
    V(int8_t, mode, "", "0 standard or ready, 1 buffered, 2 synchronous") \
    V(int8_t, ambiguous, "", "1 if MPI's ordering rules allow another pairing")

#define UNMATCHED_COLUMNS(V, R, T) \
    T(kind, "send or receive") \
    T(reason, "lost, filtered (the other end is not recorded), cut_off (its trace ends early) or untraced") \
    R(int32_t, rank, RANK, "world rank") \
    R(int64_t, event, EVENT, "the call that starts it") \
    R(int32_t, site, SITE, "of that call") \
    R(int32_t, peer, RANK, "the other rank; -1 for any, or one of another job") \
    V(int32_t, tag, "", "-1 for any") \
    R(int32_t, comm, COMMUNICATOR, "its communicator") \
    V(int64_t, bytes, "B", "sent, arrived, or else posted")

#define COLLECTIVE_COLUMNS(V, R, T) \
    V(int64_t, instance, "", "equal for the parts of one collective") \
    R(int32_t, rank, RANK, "world rank") \
    R(int64_t, event, EVENT, "the call that starts it") \
    R(int64_t, done_event, EVENT, "the call that completes it") \
    R(int32_t, comm, COMMUNICATOR, "its communicator") \
    R(int32_t, root, RANK, "world rank of the root") \
    V(int64_t, bytes_sent, "B", "given in the send buffer") \
    V(int64_t, bytes_received, "B", "got in the receive buffer") \
    V(int32_t, position, "", "its rank in the communicator") \
    V(int8_t, side, "", "0, or 1 and 2 for the groups of an inter-communicator") \
    V(int8_t, pattern, "", "0 barrier, 1 all to all, 2 from the root, 3 to the root, 4 scan, 5 neighbours")

#define VOLUME_COLUMNS(V, R, T) \
    R(int32_t, rank, RANK, "world rank") \
    R(int64_t, event, EVENT, "the call") \
    R(int32_t, comm, COMMUNICATOR, "of the window or file") \
    R(int32_t, target, RANK, "of a one-sided call") \
    V(int64_t, bytes_sent, "B", "put, accumulated or written") \
    V(int64_t, bytes_received, "B", "got or read")
#define ONE_SIDED_COLUMNS VOLUME_COLUMNS
#define IO_COLUMNS VOLUME_COLUMNS

#define POLL_COLUMNS(V, R, T) \
    R(int64_t, event, EVENT, "the folded run") \
    R(int32_t, site, SITE, "of these polls") \
    V(int64_t, count, "", "calls") \
    V(int64_t, time, "ns", "inside them")

#define COUNTER_COLUMNS(V, R, T) \
    T(name, "PAPI event")

#define COUNTER_VALUE_COLUMNS(V, R, T) \
    R(int64_t, event, EVENT, "the call") \
    R(int32_t, counter, COUNTER, "what is counted") \
    V(int64_t, before, "", "change since the thread's previous call") \
    V(int64_t, inside, "", "change inside the call")

#define STATISTIC_COLUMNS(V, R, T) \
    R(int32_t, rank, RANK, "world rank") \
    R(int32_t, function, FUNCTION, "the function or region") \
    V(int64_t, count, "", "calls, with each folded poll") \
    V(int64_t, time, "ns", "in all of them") \
    V(int64_t, least, "ns", "the shortest") \
    V(int64_t, most, "ns", "the longest") \
    V(int64_t, bytes, "B", "of the operations that it started; of a collective, the larger of sent and received")

#define SITE_STATISTIC_COLUMNS(V, R, T) \
    R(int32_t, rank, RANK, "world rank") \
    R(int32_t, site, SITE, "the call site") \
    V(int64_t, count, "", "calls") \
    V(int64_t, time, "ns", "in all of them") \
    V(int64_t, bytes, "B", "as in /statistics")

#define COUNTER_STATISTIC_COLUMNS(V, R, T) \
    R(int32_t, rank, RANK, "world rank") \
    R(int32_t, function, FUNCTION, "the function") \
    R(int32_t, counter, COUNTER, "what is counted") \
    V(int64_t, before, "", "change before its calls") \
    V(int64_t, inside, "", "change inside its calls")

#define SIZE_BIN_COLUMNS(V, R, T) \
    V(int64_t, least, "B", "the smallest size in the bin") \
    V(int64_t, most, "B", "the largest; -1 for no limit")

#define HISTOGRAM_COLUMNS(V, R, T) \
    R(int32_t, rank, RANK, "world rank") \
    R(int32_t, function, FUNCTION, "the function") \
    R(int32_t, bin, SIZE_BIN, "the range of sizes") \
    V(int64_t, count, "", "operations")

#define WAIT_STATE_COLUMNS(V, R, T) \
    T(name, "as in /waits")

#define WAIT_COLUMNS(V, R, T) \
    T(state, "late_sender, late_receiver, wait_at_barrier, wait_at_nxn, late_broadcast or early_reduce") \
    R(int32_t, rank, RANK, "that waited") \
    R(int32_t, site, SITE, "where it waited") \
    R(int32_t, culprit, RANK, "the rank waited for") \
    V(int64_t, time, "ns", "of these waits") \
    V(int64_t, count, "", "calls that waited")

#define STRETCH_COLUMNS(V, R, T) \
    R(int32_t, rank, RANK, "world rank") \
    R(int32_t, from_site, SITE, "the MPI call before the computation") \
    R(int32_t, to_site, SITE, "the MPI call after it") \
    V(int64_t, count, "", "times that it ran") \
    V(int64_t, time, "ns", "in all of them")

#define DELAY_COLUMNS(V, R, T) \
    R(int32_t, rank, RANK, "that was really late") \
    R(int32_t, from_site, SITE, "the MPI call before the late computation") \
    R(int32_t, to_site, SITE, "the MPI call after it") \
    R(int32_t, wait_site, SITE, "where others waited because of it") \
    V(int64_t, time, "ns", "of those waits") \
    V(int64_t, indirect_time, "ns", "the part of it that came through other waits")

#define CRITICAL_SEGMENT_COLUMNS SPAN_COLUMNS

#define CRITICAL_SITE_COLUMNS(V, R, T) \
    R(int32_t, rank, RANK, "world rank") \
    R(int32_t, site, SITE, "an MPI call; -1 for what follows the last") \
    V(int64_t, computation, "ns", "of the critical path, before this call") \
    V(int64_t, mpi_time, "ns", "of the critical path, inside it")

#define EFFICIENCIES(V) \
    V(double, load_balance, "", "mean useful time over the largest") \
    V(double, communication_efficiency, "", "largest useful time over run_time") \
    V(double, serialisation_efficiency, "", "largest useful time over ideal_time") \
    V(double, transfer_efficiency, "", "ideal_time over run_time")

#define REGION_COLUMNS(V, R, T) \
    R(int32_t, function, FUNCTION, "a user or Pcontrol region") \
    V(int32_t, ranks, "", "whose Init thread entered it") \
    V(int64_t, run_time, "ns", "the most that a rank spent in it") \
    V(int64_t, ideal_time, "ns", "the same on a network that costs nothing") \
    EFFICIENCIES(V)

#define OPERATION_COLUMNS(V, R, T) \
    T(kind, "p2p or collective") \
    R(int32_t, rank, RANK, "the sender, or the last to enter the collective") \
    R(int64_t, event, EVENT, "its call") \
    R(int32_t, peer, RANK, "the receiver, or the first to enter") \
    R(int64_t, peer_event, EVENT, "its call") \
    V(int64_t, bytes, "B", "of the message, or the most of any member") \
    V(int64_t, start, "ns", "of the transfer, or of the imbalance") \
    V(int64_t, time, "ns", "how long that lasted") \
    V(double, bandwidth, "B/s", "from when all were ready to the end") \
    V(double, slowdown, "", "the median bandwidth of like operations over this one's; 0 in /most_imbalance")
#define LEAST_BANDWIDTH_COLUMNS OPERATION_COLUMNS
#define MOST_IMBALANCE_COLUMNS OPERATION_COLUMNS

#define TRAFFIC_COLUMNS(V, R, TARGET) \
    R(int32_t, sender, TARGET, "from") \
    R(int32_t, receiver, TARGET, "to") \
    V(int64_t, count, "", "matched messages") \
    V(int64_t, bytes, "B", "in them") \
    V(int64_t, time, "ns", "the sum of end less start")
#define MATRIX_COLUMNS(V, R, T) TRAFFIC_COLUMNS(V, R, RANK)
#define NODE_MATRIX_COLUMNS(V, R, T) TRAFFIC_COLUMNS(V, R, NODE)

#define UNFINISHED_COLUMNS(V, R, T) \
    R(int32_t, rank, RANK, "world rank") \
    V(int32_t, thread, "", "within the rank") \
    R(int64_t, event, EVENT, "the call that it was inside, or else its last") \
    R(int32_t, site, SITE, "of that call") \
    V(int8_t, inside, "", "1 if it was inside the call, 0 if it was computing after it") \
    R(int32_t, waits_for, RANK, "a rank that had not done its part; in a deadlock, the next of the cycle") \
    V(int8_t, deadlocked, "", "1 if it is on a cycle of waiting ranks")

#define OPEN_REQUEST_COLUMNS(V, R, T) \
    T(kind, "send, receive or collective") \
    R(int32_t, rank, RANK, "world rank") \
    R(int64_t, event, EVENT, "the call that started it") \
    R(int32_t, site, SITE, "of that call")

#define FINDING_COLUMNS(V, R, T) \
    T(kind, "deadlock, wait, communication or lost_messages") \
    T(text, "as in the report") \
    V(int64_t, time, "ns", "at stake, summed over ranks") \
    V(double, share, "", "of the sum of wall_time") \
    T(ranks, "those to look at, such as 0,4-7") \
    R(int32_t, site, SITE, "where the time goes") \
    R(int32_t, from_site, SITE, "the MPI call before the computation that causes it") \
    R(int32_t, to_site, SITE, "the MPI call after that") \
    R(int64_t, event, EVENT, "the worst example")

/* The root attributes. An efficiency that was not computed is NaN here, and absent from the file. */
#define SUMMARY_ATTRIBUTES(V, R, T) \
    V(int64_t, format_version, "", "of the matched file") \
    T(program, "name of the lowest rank's program") \
    T(extract, "the ranks and times that tconv --extract kept; empty for a whole run") \
    V(int64_t, start_date, "ns", "the start of the run, since 1970") \
    T(estimate, "the target that pet re-timed the run for; empty for a measured run") \
    V(double, tick_rate, "GHz", "of the lowest rank's cycle counter; 1 if it used the system clock") \
    V(int64_t, end_time, "ns", "the end of the last event") \
    V(int64_t, run_time, "ns", "from the earliest start to the latest end of wall_time") \
    V(int64_t, ideal_time, "ns", "the same on a network that costs nothing; 0 without the analyses") \
    V(int64_t, unmatched_sends, "", "recorded sends without a recorded receive") \
    V(int64_t, unmatched_receives, "", "recorded receives without a recorded send") \
    V(int64_t, ambiguous_messages, "", "messages that MPI's rules allow to be paired otherwise") \
    V(int64_t, missing_ranks, "", "ranks without a file") \
    V(int64_t, trace_bytes, "B", "of the per-rank files") \
    V(int64_t, overhead, "ns", "the tracer's estimated cost, summed over ranks") \
    V(int64_t, repaired_events, "", "calls moved so that no receive ends before its send begins") \
    V(int64_t, largest_repair, "ns", "the furthest that one was moved") \
    EFFICIENCIES(V)

/* The number is of its last columns that only the analyses write. */
#define MATCHED_TABLES(TABLE) \
    TABLE(NODE, node, "nodes", 0, "a host") \
    TABLE(RANK, rank, "ranks", 0, "a rank") \
    TABLE(SPAN, span, "spans", 0, "an unbroken part of a rank's wall_time") \
    TABLE(SETTING, setting, "settings", 0, "a setting of the collector") \
    TABLE(COMMUNICATOR, communicator, "communicators", 0, "a communicator") \
    TABLE(NEIGHBOUR, neighbour, "neighbours", 0, "an edge of a topology") \
    TABLE(FUNCTION, function, "functions", 0, "a function or region") \
    TABLE(SITE, site, "sites", 0, "a call site, or an outer frame of one") \
    TABLE(EVENT, event, "events", 3, "a call or region; by rank, start, thread, enclosing first") \
    TABLE(MESSAGE, message, "messages", 0, "a matched message of the application, by send_event") \
    TABLE(UNMATCHED, unmatched, "unmatched", 0, "a send or receive without its other end") \
    TABLE(COLLECTIVE, collective, "collectives", 0, "one rank's part in a collective, by event") \
    TABLE(ONE_SIDED, one_sided, "one_sided", 0, "a one-sided operation") \
    TABLE(IO, io, "io", 0, "an MPI-IO read or write") \
    TABLE(POLL, poll, "polls", 0, "the failed polls of one site in a folded run") \
    TABLE(COUNTER, counter, "counters", 0, "a hardware counter") \
    TABLE(COUNTER_VALUE, counter_value, "counter_values", 0, "an event and counter") \
    TABLE(STATISTIC, statistic, "statistics", 0, "a rank and function") \
    TABLE(SITE_STATISTIC, site_statistic, "site_statistics", 0, "a rank and site") \
    TABLE(COUNTER_STATISTIC, counter_statistic, "counter_statistics", 0, "a rank, function and counter") \
    TABLE(SIZE_BIN, size_bin, "size_bins", 0, "a bin of the size histogram") \
    TABLE(HISTOGRAM, histogram, "histogram", 0, "a rank, function and bin") \
    TABLE(UNFINISHED, unfinished, "unfinished", 0, "where a thread was when its trace ended early") \
    TABLE(OPEN_REQUEST, open_request, "open_requests", 0, "a request that was never completed or freed") \
    TABLE(WAIT_STATE, wait_state, "wait_states", 0, "a wait state") \
    TABLE(WAIT, wait, "waits", 0, "a state, rank, site and culprit") \
    TABLE(STRETCH, stretch, "stretches", 0, "the computation between two call sites on a rank's Init thread") \
    TABLE(DELAY, delay, "delays", 0, "a stretch, and a site where it made ranks wait") \
    TABLE(CRITICAL_SEGMENT, critical_segment, "critical_path", 0, "a segment of the critical path, by rank and start") \
    TABLE(CRITICAL_SITE, critical_site, "critical_sites", 0, "a rank and site on the critical path") \
    TABLE(REGION, region, "regions", 0, "the efficiencies of a region") \
    TABLE(LEAST_BANDWIDTH, least_bandwidth, "least_bandwidth", 0, "an operation far slower than its like; by kind, worst first") \
    TABLE(MOST_IMBALANCE, most_imbalance, "most_imbalance", 0, "an operation that its ranks reached far apart; by kind, worst first") \
    TABLE(MATRIX, matrix, "matrix", 0, "a pair of ranks with messages") \
    TABLE(NODE_MATRIX, node_matrix, "node_matrix", 0, "a pair of nodes with messages") \
    TABLE(FINDING, finding, "findings", 0, "a finding of the report, largest first") \
    LAYER_TABLES(TABLE) \
    VIEW_TABLES(TABLE)

#define MATCHED_VALUE(type, name, unit, description) type name;
#define MATCHED_TEXT(name, description) const char *name;
#define MATCHED_STRUCT(ID, row, name, optional, description) \
    struct matched_##row { ID##_COLUMNS(MATCHED_VALUE, MATCHED_VALUE, MATCHED_TEXT) };
#define MATCHED_ID(ID, row, name, optional, description) MATCHED_##ID,
MATCHED_TABLES(MATCHED_STRUCT)
struct matched_summary { SUMMARY_ATTRIBUTES(MATCHED_VALUE, MATCHED_VALUE, MATCHED_TEXT) };
enum matched_table { MATCHED_TABLES(MATCHED_ID) MATCHED_TABLES_COUNT };
// clang-format on

#define MATCHED_MAX_COLUMNS 32

struct matched_column {
    const char *name, *unit, *description;
    enum value_type type; /* signed, real or text */
    size_t offset, size;
    enum matched_table target; /* MATCHED_TABLES_COUNT unless it names a row */
};

struct matched_schema {
    const char *name, *description;
    size_t row_size, column_count, optional_count;
    const struct matched_column *columns;
};

extern const struct matched_schema matched_schemas[MATCHED_TABLES_COUNT], matched_summary_schema;

static inline const void *matched_field(const struct matched_column *column, const void *row)
{
    return (const char *)row + column->offset;
}

static inline int64_t matched_integer(const struct matched_column *column, const void *row)
{
    const void *field = matched_field(column, row);
    return column->size == 8   ? *(const int64_t *)field
           : column->size == 4 ? *(const int32_t *)field
                               : *(const int8_t *)field;
}

/* Copies `count` values of 1, 4 or 8 bytes between rows and a column. The strides are in bytes. */
void matched_copy(void *to, size_t to_stride, const void *from, size_t from_stride, size_t size,
                  size_t count);
