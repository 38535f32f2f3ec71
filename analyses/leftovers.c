/* Sends and receives without their other end, and requests that were never completed. */
#include "analyses/questions.h"

static const char *reason_of(const struct trace *trace, const struct rank_trace *rank, const struct end *end)
{
    if (end->flags & END_FILTERED)
        return "filtered";
    if (end->peer == PEER_OUTSIDE)
        return "untraced";
    /* A wildcard that nothing came to has only its own rank to go by. */
    bool wildcard = end->peer < 0 || end->tag == TAG_ANY;
    switch (trace->endings[wildcard ? rank->rank : end->peer]) {
    case ENDING_MISSING:
        return "untraced";
    case ENDING_CUT:
        return "cut_off";
    case ENDING_GATED:
        return "filtered";
    default:
        return "lost";
    }
}

static void add_open(struct trace *trace, const struct rank_trace *rank, const char *kind, uint32_t event)
{
    TRACE_ADD(trace, OPEN_REQUEST, open_request) = (struct matched_open_request){
        kind, rank->rank, trace_event_row(trace, rank->rank, event), (int32_t)rank->events[event].site};
}

/* Returns how many are unmatched. */
static int64_t list_ends(struct trace *trace, const struct rank_trace *rank, const char *kind,
                         const struct end *ends, uint32_t count)
{
    int64_t unmatched = 0;
    for (const struct end *end = ends; end < ends + count; end++) {
        if (end->event == TRACE_NONE || end->flags & (END_PEEK | END_CANCELLED))
            continue;
        if (end->flags & END_OPEN)
            add_open(trace, rank, kind, end->event);
        if (end_is_matched(end)) {
            trace->summary.ambiguous_messages += ends == rank->sends && end->flags & END_AMBIGUOUS;
            continue;
        }
        unmatched++;
        TRACE_ADD(trace, UNMATCHED, unmatched) =
            (struct matched_unmatched){kind,
                                       reason_of(trace, rank, end),
                                       rank->rank,
                                       trace_event_row(trace, rank->rank, end->event),
                                       (int32_t)rank->events[end->event].site,
                                       MAX(end->peer, -1),
                                       end->tag,
                                       (int32_t)end->comm,
                                       end->bytes};
    }
    return unmatched;
}

void leftovers_list(struct trace *trace)
{
    struct matched_summary *summary = &trace->summary;
    int64_t sends = 0, receives = 0;
    summary->ambiguous_messages = 0;
    EACH_RANK(rank, trace) {
        sends += list_ends(trace, rank, "send", rank->sends, rank->send_count);
        receives += list_ends(trace, rank, "receive", rank->receives, rank->receive_count);
        for (const struct part *part = rank->parts; part < rank->parts + rank->part_count; part++)
            if (part->flags & END_OPEN)
                add_open(trace, rank, "collective", part->event);
    }
    summary->unmatched_sends = exchange_value(sends, REDUCE_SUM);
    summary->unmatched_receives = exchange_value(receives, REDUCE_SUM);
    summary->ambiguous_messages = exchange_value(summary->ambiguous_messages, REDUCE_SUM);
}
