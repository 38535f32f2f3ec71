/* Load balance, and the communication, serialisation and transfer efficiencies, of the run and its regions.
 */
#include "analyses/ideal.h"
#include "analyses/timing.h"

enum { TIME_WALL, TIME_USEFUL, TIME_IDEAL, TIME_KINDS };

/* What a rank has spent up to an instant, or in a region. */
struct spent {
    int64_t times[TIME_KINDS];
};

struct open_region {
    int64_t end;
    uint32_t function;
};

struct region_walk {
    struct wall_clock wall;
    struct useful_clock useful;
    const struct column *waits;
    size_t next_wait;
    int64_t waited;
    struct column open, entered; /* of open_region, and of the functions that the rank has entered */
    struct spent *spent;         /* for each function */
    int64_t *depths;             /* for each function: -1 if it was not entered, else how many are open */
};

static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : 1;
}

static int64_t most_useful(const struct trace *trace)
{
    int64_t most = 0;
    EACH_RANK(rank, trace)
        most = MAX(most, rank->row.useful_time);
    return exchange_value(most, REDUCE_MOST);
}

void efficiency_from_totals(struct trace *trace)
{
    int64_t sums[2] = {0}; /* of useful time and of ranks */
    EACH_RANK(rank, trace) {
        sums[0] += rank->row.useful_time;
        sums[1] += rank->span_count > 0;
    }
    exchange_reduce(sums, 2, REDUCE_SUM);
    double most = (double)most_useful(trace);
    trace->summary.load_balance = ratio((double)sums[0], most * (double)sums[1]);
    trace->summary.communication_efficiency = ratio(most, (double)trace->summary.run_time);
}

/* Adds, or takes away, all that the rank has spent before `time`. */
static void book(struct region_walk *walk, uint32_t function, int64_t time, int sign)
{
    const struct ideal_wait *waits = COLUMN_ROWS(walk->waits, struct ideal_wait);
    while (walk->next_wait < COLUMN_COUNT(walk->waits, struct ideal_wait) &&
           waits[walk->next_wait].start < time)
        walk->waited += waits[walk->next_wait++].time;
    int64_t useful = useful_clock_at(&walk->useful, time), *times = walk->spent[function].times;
    times[TIME_WALL] += sign * wall_clock_at(&walk->wall, time);
    times[TIME_USEFUL] += sign * useful;
    times[TIME_IDEAL] += sign * (useful + walk->waited);
}

static void close_regions(struct region_walk *walk, int64_t until)
{
    while (walk->open.size) {
        const struct open_region *region = (struct open_region *)(walk->open.data + walk->open.size) - 1;
        if (region->end > until)
            return;
        if (--walk->depths[region->function] == 0)
            book(walk, region->function, region->end, 1);
        walk->open.size -= sizeof *region;
    }
}

static void walk_regions(const struct trace *trace, const struct rank_trace *rank, struct region_walk *walk)
{
    for (const struct event *event = rank->events; event < rank->events + rank->event_count; event++) {
        if (event->thread || trace->site_layers[event->site] != LAYER_USER)
            continue;
        uint32_t function = trace->site_functions[event->site];
        close_regions(walk, event->start);
        if (walk->depths[function] < 0) {
            *COLUMN_ADD(&walk->entered, uint32_t) = function;
            walk->depths[function] = 0;
            walk->spent[function] = (struct spent){0};
        }
        if (walk->depths[function]++ == 0)
            book(walk, function, event->start, -1);
        *COLUMN_ADD(&walk->open, struct open_region) = (struct open_region){event->end, function};
    }
    close_regions(walk, INT64_MAX);
}

static void add_region(struct trace *trace, uint32_t function, const struct spent *most, int64_t ranks,
                       int64_t useful)
{
    int64_t wall = most->times[TIME_WALL], ideal = MIN(most->times[TIME_IDEAL], wall);
    double largest = (double)most->times[TIME_USEFUL];
    TRACE_ADD(trace, REGION, region) = (struct matched_region){(int32_t)function,
                                                               (int32_t)ranks,
                                                               wall,
                                                               ideal,
                                                               ratio((double)useful, largest * (double)ranks),
                                                               ratio(largest, (double)wall),
                                                               ratio(largest, (double)ideal),
                                                               ratio((double)ideal, (double)wall)};
}

static void rate_regions(struct trace *trace, const struct column *waits)
{
    size_t count = trace->function_count;
    g_autofree struct spent *most = g_new0(struct spent, count), *spent = g_new(struct spent, count);
    g_autofree int64_t *sums = g_new0(int64_t, 2 * count), *depths = g_new(int64_t, count);
    memset(depths, -1, count * sizeof *depths);
    EACH_RANK(rank, trace) {
        struct region_walk walk = {.wall = wall_clock_of(rank),
                                   .useful = useful_clock_of(rank),
                                   .waits = &waits[rank - trace->ranks],
                                   .spent = spent,
                                   .depths = depths};
        walk_regions(trace, rank, &walk);
        COLUMN_EACH(const uint32_t, function, &walk.entered) {
            for (int kind = 0; kind < TIME_KINDS; kind++)
                most[*function].times[kind] = MAX(most[*function].times[kind], spent[*function].times[kind]);
            sums[*function]++;
            sums[count + *function] += spent[*function].times[TIME_USEFUL];
            depths[*function] = -1;
        }
        column_free(&walk.open);
        column_free(&walk.entered);
    }
    exchange_reduce((int64_t *)most, TIME_KINDS * count, REDUCE_MOST);
    exchange_reduce(sums, 2 * count, REDUCE_SUM);
    for (uint32_t function = 0; process_self == 0 && function < count; function++)
        if (sums[function])
            add_region(trace, function, &most[function], sums[function], sums[count + function]);
}

void efficiency_from_replay(struct trace *trace, const struct dependences *dependences)
{
    struct matched_summary *summary = &trace->summary;
    bool regions = memchr(trace->function_layers, LAYER_USER, trace->function_count);
    g_autofree struct column *waits = regions ? g_new0(struct column, (size_t)trace->rank_count + 1) : NULL;
    int64_t ideal = ideal_replay(trace, dependences, waits), most = most_useful(trace);
    /* Gating, and the cut of an unfinished run, can put the replay a little outside what is possible. */
    summary->ideal_time = MAX(MIN(ideal, summary->run_time), most);
    summary->serialisation_efficiency = ratio((double)most, (double)summary->ideal_time);
    summary->transfer_efficiency = ratio((double)summary->ideal_time, (double)summary->run_time);
    if (regions)
        rate_regions(trace, waits);
    for (int32_t i = 0; regions && i < trace->rank_count; i++)
        column_free(&waits[i]);
}
