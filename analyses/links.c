/* Each matched receive tells its send when it happened, and learns the same in return. */
#include "analyses/analyses.h"
#include "analyses/parallel/router.h"

struct link {
    struct arrival arrival;
    struct posting posting; /* the reply has the send's entry in `posted` */
    int32_t sender, receiver;
    uint32_t send, receive;
    uint64_t bytes : 52, flags : 12;
};

static bool holds(const struct rank_trace *rank, const struct end *send, int64_t posted)
{
    if (send->done == TRACE_NONE || send->flags & (END_BUFFERED | END_AT_ONCE))
        return false;
    const struct event *done = &rank->events[send->done];
    return posted < done->end && (send->flags & END_SYNCHRONOUS || posted > done->start);
}

ROUTER_PREFETCHER fetch_ahead(const struct trace *trace, const struct link *link)
{
    const struct link *far = link + 2 * ROUTER_LOOKAHEAD, *near = link + ROUTER_LOOKAHEAD;
    const struct rank_trace *rank = trace_rank(trace, far->sender);
    __builtin_prefetch(&rank->sends[far->send], 1);
    __builtin_prefetch(&rank->arrivals[far->send], 1);
    if (rank->postings)
        __builtin_prefetch(&rank->postings[far->send], 1);
    rank = trace_rank(trace, near->sender);
    const struct end *send = &rank->sends[near->send];
    __builtin_prefetch(&rank->events[send->event]);
    __builtin_prefetch(&rank->events[send->done == TRACE_NONE ? send->event : send->done]);
}

static void serve(void *trace, struct column *links)
{
    size_t left = COLUMN_COUNT(links, struct link);
    COLUMN_EACH(struct link, link, links) {
        if (left-- > 2 * ROUTER_LOOKAHEAD)
            fetch_ahead(trace, link);
        struct rank_trace *rank = trace_rank(trace, link->sender);
        struct end *send = &rank->sends[link->send];
        int64_t start = rank->events[send->event].start;
        if (!(link->flags & END_PEEK)) {
            if (link->arrival.done == TRACE_NONE)
                link->posting.awaited = link->arrival.end = MAX(start, link->posting.posted);
            rank->arrivals[link->send] = link->arrival;
            if (rank->postings)
                rank->postings[link->send] = link->posting;
            if (link->flags & END_ARRIVED)
                send->bytes = link->bytes;
            link->flags = holds(rank, send, link->posting.posted) ? END_HOLDS : 0;
            send->flags = (send->flags & ~END_HOLDS) | link->flags;
        } else {
            link->flags = end_is_matched(send) ? 0 : END_FILTERED;
        }
        link->posting.posted = start;
    }
}

static void take_reply(void *trace, struct column *links)
{
    COLUMN_EACH(const struct link, link, links) {
        struct rank_trace *rank = trace_rank(trace, link->receiver);
        struct end *receive = &rank->receives[link->receive];
        receive->flags = (receive->flags & ~END_HOLDS) | link->flags;
        rank->departures[link->receive] = link->posting.posted;
    }
}

void links_exchange(struct trace *trace)
{
    size_t sends = COLUMN_COUNT(&trace->lists[LIST_SENDS], struct end);
    struct arrival *arrivals = column_reset(&trace->arrivals, sends * sizeof *arrivals);
    struct posting *postings =
        trace->without_postings ? NULL : column_reset(&trace->postings, sends * sizeof *postings);
    int64_t *departures = column_reset(
        &trace->departures, COLUMN_COUNT(&trace->lists[LIST_RECEIVES], struct end) * sizeof *departures);
    EACH_RANK(rank, trace) {
        rank->arrivals = arrivals;
        rank->postings = postings;
        rank->departures = departures;
        arrivals += rank->send_count;
        postings = postings ? postings + rank->send_count : NULL;
        departures += rank->receive_count;
    }
    struct router router = router_open(serve, take_reply, trace);
    EACH_RANK(rank, trace) {
        for (uint32_t i = 0; i < rank->receive_count; i++) {
            const struct end *receive = &rank->receives[i];
            if (!end_is_matched(receive))
                continue;
            const struct event *post = &rank->events[receive->event];
            const struct event *done = receive->done == TRACE_NONE ? post : &rank->events[receive->done];
            *ROUTER_ADD(&router, trace->owners[receive->peer], struct link) =
                (struct link){{done->end, receive->event, receive->done},
                              {post->start, done->start},
                              receive->peer,
                              rank->rank,
                              receive->partner,
                              i,
                              receive->bytes,
                              receive->flags};
        }
    }
    router_close(&router);
}
