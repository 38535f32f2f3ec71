/* For each pair of clocks, the line that leaves the widest margin to the bounds from both sides, or else the
 * line through their meetings. Each clock is then reached from the first by a path of little doubt. */
#include "pmat/skew.h"

#include <math.h>
#include <stdlib.h>

#include "analyses/support/sort.h"
#include "analyses/support/tool.h"

#define MOST_DRIFT 1e-3  /* twice what NTP will slew */
#define LOOSE_MARGIN 2e4 /* ns: past this, anchors that break no bound know better than the traffic */
#define ONE_SIDED 1e15   /* ns: the doubt of a pair whose traffic goes one way */

struct pair {
    int32_t low, high;
    double doubt;      /* the error to expect, where the uncertainty is the most that it can be */
    struct skew ahead; /* of the high clock, by the low clock's time */
};

struct bounds {
    const struct bound *first, *meetings, *end; /* the meetings come last, and bound nothing */
    int64_t at, base; /* times and offsets count from these, so that doubles hold them exactly */
};

struct range {
    double least, most;
};

/* The offsets that the bounds allow under this drift. */
static struct range allowed(const struct bounds *bounds, double drift)
{
    struct range range = {-INFINITY, INFINITY};
    for (const struct bound *bound = bounds->first; bound < bounds->meetings; bound++) {
        bool upwards = bound->kind == BOUND_UPWARDS;
        double limit = (double)((upwards ? bound->delay : -bound->delay) - bounds->base) -
                       drift * (double)(bound->time - bounds->at);
        range = upwards ? (struct range){range.least, fmin(range.most, limit)}
                        : (struct range){fmax(range.least, limit), range.most};
    }
    return range;
}

/* The time that the bounds span, and the part of it that has both directions. */
static struct range extent_of(const struct bounds *bounds)
{
    double firsts[2] = {INFINITY, INFINITY}, lasts[2] = {-INFINITY, -INFINITY};
    for (const struct bound *bound = bounds->first; bound < bounds->meetings; bound++) {
        firsts[bound->kind] = fmin(firsts[bound->kind], (double)(bound->time - bounds->at));
        lasts[bound->kind] = fmax(lasts[bound->kind], (double)(bound->time - bounds->at));
    }
    return (struct range){fmin(lasts[0], lasts[1]) - fmax(firsts[0], firsts[1]),
                          fmax(lasts[0], lasts[1]) - fmin(firsts[0], firsts[1])};
}

/* The margin is concave in the drift. Unless the two directions alternate, it grows without end, and then
 * the least drift that breaks no bound is taken. */
static double fit_drift(const struct bounds *bounds)
{
    struct range extent = extent_of(bounds);
    double span = extent.most;
    bool alternate = extent.least > span / 4;
    double low = -MOST_DRIFT, high = MOST_DRIFT;
    for (int step = 0; step < 64; step++) {
        double drifts[2] = {low + (high - low) / 3, high - (high - low) / 3}, scores[2];
        for (int i = 0; i < 2; i++) {
            struct range range = allowed(bounds, drifts[i]);
            scores[i] =
                fmin(range.most - range.least, alternate ? INFINITY : 0) - fabs(drifts[i]) * span / 1000;
        }
        low = scores[0] <= scores[1] ? drifts[0] : low;
        high = scores[0] >= scores[1] ? drifts[1] : high;
    }
    return fabs(low) * span < 1 ? 0 : low;
}

static void place(struct pair *pair, const struct bounds *bounds, struct range range, double drift,
                  double offset)
{
    pair->ahead.drift = drift;
    pair->ahead.offset = bounds->base + llround(offset);
    pair->ahead.uncertainty = llround(ceil(fmax(fabs(range.most - offset), fabs(offset - range.least))));
}

static double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_double);
    return count ? (values[(count - 1) / 2] + values[count / 2]) / 2 : 0;
}

/* Where one side always comes early, the middle of the margin is off by half its wait. Medians keep a rank
 * that was late to leave from moving the line. */
static void prefer_meetings(struct pair *pair, const struct bounds *bounds)
{
    const struct bound *meetings = bounds->meetings;
    size_t count = (size_t)(bounds->end - meetings), half = count / 2;
    double values[SKEW_BINS], offsets[SKEW_BINS];
    for (size_t i = 0; i < half; i++) {
        const struct bound *later = &meetings[count - half + i];
        values[i] = (double)(later->ahead - meetings[i].ahead) / (double)(later->time - meetings[i].time);
    }
    double drift = median(values, half);
    for (size_t i = 0; i < count; i++)
        values[i] = offsets[i] =
            (double)(meetings[i].ahead - bounds->base) - drift * (double)(meetings[i].time - bounds->at);
    double offset = median(values, count);
    for (size_t i = 0; i < count; i++)
        values[i] = (double)meetings[i].cost + fabs(offsets[i] - offset);
    double doubt = median(values, count);
    struct range range = allowed(bounds, drift);
    if (count && doubt < pair->doubt && fabs(drift) <= MOST_DRIFT && range.least <= range.most) {
        place(pair, bounds, range, drift, CLAMP(offset, range.least, range.most));
        pair->doubt = doubt;
    }
}

static struct pair fit_pair(const struct bound *first, const struct bound *end, double run_time)
{
    struct bounds bounds = {first, first, end, first->time,
                            first->kind == BOUND_UPWARDS ? first->delay : -first->delay};
    while (bounds.meetings < end && bounds.meetings->kind != BOUND_MEETING)
        bounds.meetings++;
    bounds.at = first->time / 2 + bounds.meetings[-1].time / 2;
    struct pair pair = {first->low, first->high, ONE_SIDED, {.at = bounds.at, .uncertainty = -1}};
    struct range range = allowed(&bounds, 0);
    double unmoved = (double)-bounds.base;
    bool holds = range.least <= unmoved && unmoved <= range.most;
    if (isinf(range.least) || isinf(range.most)) {
        pair.ahead.offset = holds ? 0 : bounds.base + llround(isinf(range.least) ? range.most : range.least);
        return pair;
    }
    if (holds && range.most - range.least > 2 * LOOSE_MARGIN) {
        place(&pair, &bounds, range, 0, unmoved);
    } else {
        double drift = fit_drift(&bounds);
        range = allowed(&bounds, drift);
        place(&pair, &bounds, range, drift, (range.least + range.most) / 2);
    }
    pair.doubt = (double)pair.ahead.uncertainty;
    prefer_meetings(&pair, &bounds);
    /* A line that was fitted to a part of the run strays outside it. */
    double covered = fmax(extent_of(&bounds).least, 1);
    pair.doubt = fmin((pair.doubt + 1) * fmax(run_time / covered, 1), pair.doubt + MOST_DRIFT * run_time);
    return pair;
}

/* The skew of one clock of a pair, from that of the other. */
static struct skew follow(const struct pair *pair, bool upwards, const struct skew *known)
{
    const struct skew *ahead = &pair->ahead;
    int64_t low = ahead->at, high = low + ahead->offset, own = upwards ? high : low,
            other = upwards ? low : high;
    double rate = upwards ? 1 / (1 + ahead->drift) : 1 + ahead->drift;
    return (struct skew){.offset = other + skew_at(known, other) - own,
                         .at = own,
                         .drift = CLAMP(rate * (1 + known->drift) - 1, -MOST_DRIFT, MOST_DRIFT),
                         .uncertainty = known->uncertainty < 0 || ahead->uncertainty < 0
                                            ? -1
                                            : known->uncertainty + ahead->uncertainty};
}

/* A way to reach a clock. Taken in the order of their whole doubt, as by Dijkstra, neighbours would come by
 * different ways and disagree; in that of their last pair's, as by Prim, errors would add up along a ring.
 * The order is between. */
struct path {
    double order, doubt;
    int32_t clock;
    struct skew skew;
};

static int compare_paths(const void *left, const void *right, G_GNUC_UNUSED void *unused)
{
    return COMPARE(((const struct path *)left)->order, ((const struct path *)right)->order);
}

/* `branches` has each clock's pairs. */
static void spread(int32_t root, GSList **branches, struct skew *skews, bool *reached)
{
    g_autoptr(GSequence) queue = g_sequence_new(g_free);
    struct path path = {0, 0, root, {.uncertainty = root ? -1 : 0}};
    for (g_sequence_append(queue, g_memdup2(&path, sizeof path)); !g_sequence_is_empty(queue);) {
        path = *(struct path *)g_sequence_get(g_sequence_get_begin_iter(queue));
        g_sequence_remove(g_sequence_get_begin_iter(queue));
        if (reached[path.clock])
            continue;
        reached[path.clock] = true;
        skews[path.clock] = path.skew;
        for (const GSList *branch = branches[path.clock]; branch; branch = branch->next) {
            const struct pair *pair = branch->data;
            bool upwards = pair->low == path.clock;
            struct path next = {path.doubt / 2 + pair->doubt, path.doubt + pair->doubt,
                                upwards ? pair->high : pair->low, follow(pair, upwards, &path.skew)};
            if (!reached[next.clock])
                g_sequence_insert_sorted(queue, g_memdup2(&next, sizeof next), compare_paths, NULL);
        }
        g_slist_free(branches[path.clock]);
    }
}

void skew_fit(struct column *bounds, int32_t clocks, int64_t run_time, struct column *skews)
{
    SORT_BY(bounds, struct bound, bin);
    SORT_BY(bounds, struct bound, kind);
    SORT_BY(bounds, struct bound, high);
    SORT_BY(bounds, struct bound, low);
    struct column pairs = {0};
    const struct bound *all = COLUMN_ROWS(bounds, struct bound);
    for (size_t first = 0, end = 0, count = COLUMN_COUNT(bounds, struct bound); first < count; first = end) {
        while (end < count && all[end].low == all[first].low && all[end].high == all[first].high)
            end++;
        *COLUMN_ADD(&pairs, struct pair) = fit_pair(all + first, all + end, (double)run_time);
    }
    g_autofree GSList **branches = g_new0(GSList *, clocks);
    g_autofree bool *reached = g_new0(bool, clocks);
    COLUMN_EACH(struct pair, pair, &pairs) {
        branches[pair->low] = g_slist_prepend(branches[pair->low], pair);
        branches[pair->high] = g_slist_prepend(branches[pair->high], pair);
    }
    struct skew *fitted = column_zeros(skews, (size_t)clocks * sizeof *fitted);
    for (int32_t clock = 0; clock < clocks; clock++)
        if (!reached[clock])
            spread(clock, branches, fitted, reached);
    column_free(&pairs);
}
