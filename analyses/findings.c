/* Chooses what the report opens with. Every process takes part, and process 0 words the findings. */
#include "analyses/questions.h"
#include "analyses/report.h"
#include "analyses/support/tally.h"
#include "analyses/timing.h"
#include "analyses/wording.h"

#define MOST_FINDINGS 5
#define NOTABLE 0.05     /* of the run, for one site */
#define MUCH_IN_MPI 0.15 /* of the run: sites with less than NOTABLE then count, from SLIGHT */
#define SLIGHT 0.01

enum { COST_WAIT, COST_COMMUNICATION, COST_KINDS };

/* Each array has COST_KINDS values for each site, and counts the Init threads' wall time. */
struct costs {
    int64_t *times, *worst, *events; /* the last two: this process's longest, and its row */
    int64_t wall, mpi;
};

static void add_cost(struct costs *costs, size_t index, int64_t time, int64_t event)
{
    costs->times[index] += time;
    if (time > costs->worst[index]) {
        costs->worst[index] = time;
        costs->events[index] = event;
    }
}

static struct costs sum_costs(const struct trace *trace)
{
    size_t count = COST_KINDS * (size_t)trace->site_count;
    struct costs costs = {g_new0(int64_t, count), g_new0(int64_t, count), g_new0(int64_t, count), 0, 0};
    EACH_RANK(rank, trace) {
        struct wall_clock clock = wall_clock_of(rank);
        for (uint32_t i = 0; i < rank->event_count; i++) {
            const struct event *event = &rank->events[i];
            if (!event_is_boundary(trace, event))
                continue;
            int64_t entry = wall_clock_at(&clock, event->start),
                    ready = wall_clock_at(&clock, event->start + rank->waits[i]);
            size_t index = COST_KINDS * (size_t)event->site;
            add_cost(&costs, index + COST_WAIT, ready - entry, rank->row.first_event + i);
            add_cost(&costs, index + COST_COMMUNICATION, wall_clock_at(&clock, event->end) - ready,
                     rank->row.first_event + i);
        }
        costs.wall += rank->row.wall_time;
        costs.mpi += rank->row.mpi_time;
    }
    exchange_reduce(costs.times, count, REDUCE_SUM);
    costs.wall = exchange_value(costs.wall, REDUCE_SUM);
    costs.mpi = exchange_value(costs.mpi, REDUCE_SUM);
    return costs;
}

/* The stretch with most of the blame for the waits at a site. Only process 0 has /delays. */
static void choose_cause(const struct trace *trace, struct matched_finding *finding)
{
    struct tally sums = {0};
    int64_t most = 0, sites[2] = {-1, -1};
    COLUMN_EACH(const struct matched_delay, delay, &trace->tables[MATCHED_DELAY]) {
        if (delay->wait_site != finding->site)
            continue;
        int64_t *sum =
            TALLY_ROW(&sums, key_pair((uint32_t)delay->from_site, (uint32_t)delay->to_site), int64_t);
        if ((*sum += delay->time) > most) {
            most = *sum;
            sites[0] = delay->from_site;
            sites[1] = delay->to_site;
        }
    }
    tally_free(&sums);
    exchange_reduce(sites, 2, REDUCE_MOST);
    finding->from_site = (int32_t)sites[0];
    finding->to_site = (int32_t)sites[1];
}

static void explain_wait(struct trace *trace, struct matched_finding *finding, struct cost cost)
{
    struct column own = {0}, all = {0};
    choose_cause(trace, finding);
    COLUMN_EACH(const struct matched_stretch, row, &trace->tables[MATCHED_STRETCH])
        if (row->from_site == finding->from_site && row->to_site == finding->to_site)
            column_append(&own, row, sizeof *row);
    exchange_gather(&own, &all);
    if (process_self == 0)
        word_wait(trace, finding, cost, &all);
    column_free(&own);
    column_free(&all);
}

static void explain_communication(struct trace *trace, struct matched_finding *finding, struct cost cost)
{
    int64_t sums[2] = {0};
    COLUMN_EACH(const struct matched_site_statistic, row, &trace->tables[MATCHED_SITE_STATISTIC]) {
        sums[0] += row->site == finding->site ? row->count : 0;
        sums[1] += row->site == finding->site ? row->bytes : 0;
    }
    exchange_reduce(sums, 2, REDUCE_SUM);
    if (process_self == 0)
        word_communication(trace, finding, cost, sums[0], sums[1]);
}

static struct cost cost_of(const struct costs *costs, int64_t time)
{
    return (struct cost){time, costs->wall > 0 ? (double)time / (double)costs->wall : 0};
}

static struct matched_finding new_finding(const char *kind, struct cost cost)
{
    return (struct matched_finding){kind, "", cost.time, cost.share, "", -1, -1, -1, -1};
}

/* A run with much time in MPI gets its first finding however thinly that is spread. */
static bool is_notable(const struct costs *costs, struct cost cost, bool first)
{
    if ((double)costs->mpi < MUCH_IN_MPI * (double)costs->wall)
        return cost.share > NOTABLE;
    return cost.share > (first ? 0 : SLIGHT);
}

/* Adds the site with the largest cost that is left, and returns false if that is too small. */
static bool add_largest(struct trace *trace, struct costs *costs, bool first)
{
    size_t largest = 0;
    for (size_t i = 0; i < COST_KINDS * (size_t)trace->site_count; i++)
        largest = costs->times[i] > costs->times[largest] ? i : largest;
    bool waits = largest % COST_KINDS == COST_WAIT;
    int64_t *times = &costs->times[largest - largest % COST_KINDS];
    struct cost chief = cost_of(costs, costs->times[largest]),
                lesser = cost_of(costs, times[waits ? COST_COMMUNICATION : COST_WAIT]);
    if (!is_notable(costs, chief, first))
        return false;
    times[COST_WAIT] = times[COST_COMMUNICATION] = 0;
    struct matched_finding finding = new_finding(waits ? "wait" : "communication", chief);
    finding.site = (int32_t)(largest / COST_KINDS);
    bool has_worst = costs->worst[largest] == exchange_value(costs->worst[largest], REDUCE_MOST);
    finding.event = exchange_value(has_worst ? costs->events[largest] : INT64_MAX, REDUCE_LEAST);
    (waits ? explain_wait : explain_communication)(trace, &finding, chief);
    if (is_notable(costs, lesser, false))
        (waits ? explain_communication : explain_wait)(trace, &finding, lesser);
    if (process_self == 0)
        TRACE_ADD(trace, FINDING, finding) = finding;
    return true;
}

static bool find_lost(struct trace *trace, struct matched_finding *finding)
{
    struct column firsts = {0}, all = {0}; /* of each rank */
    int64_t counts[2] = {0};
    int32_t last = -1;
    COLUMN_EACH(const struct matched_unmatched, row, &trace->tables[MATCHED_UNMATCHED]) {
        if (strcmp(row->reason, "lost") != 0)
            continue;
        counts[strcmp(row->kind, "send") != 0]++;
        if (row->rank != last)
            column_append(&firsts, row, sizeof *row);
        last = row->rank;
    }
    exchange_reduce(counts, 2, REDUCE_SUM);
    exchange_gather(&firsts, &all);
    bool any = word_lost(trace, finding, &all, counts[0], counts[1]);
    column_free(&firsts);
    column_free(&all);
    return any;
}

void findings_word(struct trace *trace)
{
    struct costs costs = sum_costs(trace);
    struct matched_finding deadlock = new_finding("deadlock", cost_of(&costs, costs.wall)),
                           lost = new_finding("lost_messages", cost_of(&costs, 0));
    bool has_deadlock = word_deadlock(trace, &deadlock), has_lost = find_lost(trace, &lost);
    if (has_deadlock)
        TRACE_ADD(trace, FINDING, finding) = deadlock;
    int64_t room = MOST_FINDINGS - exchange_value(has_deadlock + has_lost, REDUCE_SUM);
    if ((exchange_value(has_deadlock, REDUCE_MOST) && trace->summary.run_time < REPORT_BRIEF_RUN) ||
        !trace->site_count)
        room = 0;
    for (int64_t added = 0; added < room && add_largest(trace, &costs, added == 0);)
        added++;
    if (has_lost)
        TRACE_ADD(trace, FINDING, finding) = lost;
    g_free(costs.times);
    g_free(costs.worst);
    g_free(costs.events);
}
