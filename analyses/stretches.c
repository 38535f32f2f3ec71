/* The useful time between each pair of call sites that follow one another on a rank's Init thread. */
#include "analyses/questions.h"
#include "analyses/support/tally.h"
#include "analyses/timing.h"

void stretches_sum(struct trace *trace)
{
    EACH_RANK(rank, trace) {
        struct tally sums = {0};
        struct useful_clock clock = useful_clock_of(rank);
        uint32_t from = TRACE_NONE;
        int64_t reached = 0;
        for (const struct event *event = rank->events; event < rank->events + rank->event_count; event++) {
            if (!event_is_boundary(trace, event))
                continue;
            int64_t useful = useful_clock_at(&clock, event->start);
            if (from != TRACE_NONE) {
                struct matched_stretch *sum =
                    TALLY_ROW(&sums, key_pair(from, event->site), struct matched_stretch);
                *sum = (struct matched_stretch){rank->rank, (int32_t)from, (int32_t)event->site,
                                                sum->count + 1, sum->time + useful - reached};
            }
            from = event->site;
            reached = useful;
        }
        tally_drain(&sums, &trace->tables[MATCHED_STRETCH]);
    }
}
