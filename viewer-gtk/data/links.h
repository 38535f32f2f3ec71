/* Finds the messages of a rank: all those of an interval, a sample of them to draw, or those of one call. */
#pragma once

#include "viewer-gtk/data/patience.h"
#include "viewer-gtk/data/walk.h"

static inline int64_t links_receiving_event(const struct matched_message *message)
{
    return message->recv_done_event >= 0 ? message->recv_done_event : message->recv_event;
}

/* The rows of /arrivals of these events. */
struct rows links_received(const struct loaded *loaded, struct rows events);

/* Visits the scope's messages: those that a loaded rank sends in it, and those from other ranks that a loaded
 * rank receives in a call that starts in it. At most `limit` of each kind for each rank, if that is not 0. */
void links_scan(const struct scope *scope, uint32_t columns, int64_t limit, row_visitor *visit, void *context,
                GCancellable *cancel);

struct link {
    int64_t message; /* -1 for a transfer */
    int64_t start, end;
    int32_t sender, receiver, send_thread, receive_thread;
};

enum sample { SAMPLE_ALL, SAMPLE_THINNED, SAMPLE_UNFINISHED };

/* Adds to `links` about `quota` of the rank's messages that are in flight in the scope: those it sends, and
 * those it gets from ranks whose tracks are not in `drawn`. The sample stays the same as the scope is panned.
 */
enum sample links_sample(struct walker *walker, const struct scope *scope, struct rows drawn, int quota,
                         struct patience patience, GArray *links);

/* The rows of /messages, as int64_t, in which this event has a part. A nonblocking call's are looked for
 * among the rank's nearest few thousand. */
GArray *links_of_event(const struct walker *walker, int64_t event, int64_t start);
