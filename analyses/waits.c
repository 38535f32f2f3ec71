/* The wait states of each event, and their sums. docs/analyses.md has the definitions. */
#include "analyses/waits.h"

#include "analyses/support/tally.h"

#define POLL_GAP 1000 /* ns: polls closer than this are one call, as in the collector */

static const char *const state_names[WAIT_STATE_COUNT] = {
    "none",        "late_sender",    "late_receiver", "wait_at_barrier",
    "wait_at_nxn", "late_broadcast", "early_reduce"};

/* A thread's folded polls and the poll that ends them, while they are walked in either direction. */
struct polling {
    bool active;
    int64_t edge;    /* where the next of them would have to touch */
    int64_t instant; /* the entry of the first, or what the last waited for */
    struct cause cause;
};

static struct polling *new_pollings(const struct rank_trace *rank)
{
    uint32_t most = 0;
    for (uint32_t i = 0; i < rank->event_count; i++)
        most = MAX(most, rank->events[i].thread);
    return g_new0(struct polling, (size_t)most + 1);
}

static void extend_entries(const struct trace *trace, struct rank_trace *rank)
{
    g_autofree struct polling *threads = new_pollings(rank);
    for (uint32_t i = 0; i < rank->event_count; i++) {
        const struct event *event = &rank->events[i];
        struct polling *polling = &threads[event->thread];
        unsigned layer = trace->site_layers[event->site];
        bool continues = polling->active && event->start - polling->edge < POLL_GAP;
        if (layer == LAYER_MPI) {
            rank->waits[i] = polling->instant = continues ? polling->instant : event->start;
            polling->active = event->flags & EVENT_POLLS;
        }
        if (layer == LAYER_MPI || (layer == LAYER_TRACER && continues))
            polling->edge = event->end;
    }
}

static void spread_over_polls(const struct trace *trace, struct rank_trace *rank)
{
    g_autofree struct polling *threads = new_pollings(rank);
    for (uint32_t i = rank->event_count; i-- > 0;) {
        const struct event *event = &rank->events[i];
        struct polling *polling = &threads[event->thread];
        unsigned layer = trace->site_layers[event->site];
        bool continues = polling->active && polling->edge - event->end < POLL_GAP;
        if (layer == LAYER_MPI && continues && event->flags & EVENT_POLLS) {
            rank->waits[i] = polling->instant;
            rank->causes[i] = polling->cause;
        } else if (layer == LAYER_MPI) {
            *polling =
                (struct polling){rank->causes[i].state != WAIT_NONE, 0, rank->waits[i], rank->causes[i]};
        }
        if (layer == LAYER_MPI || (layer == LAYER_TRACER && continues))
            polling->edge = event->start;
    }
}

static void offer_messages(struct rank_trace *rank)
{
    for (uint32_t i = 0; i < rank->receive_count; i++) {
        const struct end *receive = &rank->receives[i];
        if (end_is_matched(receive) && receive->done != TRACE_NONE)
            wait_offer(rank, receive->done, rank->departures[i], receive->peer, WAIT_LATE_SENDER);
    }
    for (uint32_t i = 0; i < rank->send_count; i++) {
        const struct end *send = &rank->sends[i];
        if (!end_is_matched(send) || send->done == TRACE_NONE || send->flags & (END_BUFFERED | END_AT_ONCE))
            continue;
        unsigned state = rank->causes[send->done].state;
        if ((state == WAIT_NONE || state == WAIT_LATE_RECEIVER) &&
            rank->postings[i].posted < rank->events[send->done].end)
            wait_offer(rank, send->done, rank->postings[i].posted, send->peer, WAIT_LATE_RECEIVER);
    }
}

/* Turns the instants into amounts, and sums them. */
static void settle(struct trace *trace, struct rank_trace *rank)
{
    struct tally sums = {0};
    for (uint32_t i = 0; i < rank->event_count; i++) {
        const struct event *event = &rank->events[i];
        struct cause cause = rank->causes[i];
        int64_t wait = rank->waits[i] =
            cause.state ? CLAMP(rank->waits[i], event->start, event->end) - event->start : 0;
        if (!wait) {
            rank->causes[i] = (struct cause){0};
            continue;
        }
        struct matched_wait *sum = TALLY_ROW(
            &sums, key_pair(event->site, (uint32_t)cause.state << 24 | cause.culprit), struct matched_wait);
        *sum = (struct matched_wait){state_names[cause.state], rank->rank,
                                     (int32_t)event->site,     cause.culprit,
                                     sum->time + wait,         sum->count + 1};
    }
    tally_drain(&sums, &trace->tables[MATCHED_WAIT]);
}

void waits_find(struct trace *trace, struct rankings *rankings, struct dependences *dependences)
{
    for (int state = 0; process_self == 0 && state < WAIT_STATE_COUNT; state++)
        TRACE_ADD(trace, WAIT_STATE, wait_state) = (struct matched_wait_state){state_names[state]};
    size_t events = COLUMN_COUNT(&trace->lists[LIST_EVENTS], struct event);
    int64_t *waits = column_reset(&trace->waits, events * sizeof *waits);
    struct cause *causes = column_zeros(&trace->causes, events * sizeof *causes);
    EACH_RANK(rank, trace) {
        rank->waits = waits;
        rank->causes = causes;
        waits += rank->event_count;
        causes += rank->event_count;
        for (uint32_t i = 0; i < rank->event_count; i++)
            rank->waits[i] = rank->events[i].start;
        if (rank->poll_count)
            extend_entries(trace, rank);
    }
    waits_offer_collectives(trace, rankings, dependences);
    EACH_RANK(rank, trace) {
        offer_messages(rank);
        if (rank->poll_count)
            spread_over_polls(trace, rank);
        settle(trace, rank);
    }
}
