/* For each pair of clocks, the line that leaves the widest margin to the bounds from both sides. The pairs
 * with the narrowest margins then join the clocks into a tree. */
#include "pmat/skew.h"

#include <math.h>

#include "analyses/support/sort.h"

#define MOST_DRIFT 1e-3  /* twice what NTP will slew */
#define LOOSE_MARGIN 2e4 /* ns: past this, anchors that break no bound know better than the traffic */

struct pair {
    int32_t low, high;
    int64_t weight;    /* the uncertainty, or the most if there is none */
    struct skew ahead; /* of the high clock, by the low clock's time */
};

struct bounds {
    const struct bound *first, *end;
    int64_t at, base; /* times and offsets count from these, so that doubles hold them exactly */
};

struct range {
    double least, most;
};

/* The offsets that the bounds allow under this drift. */
static struct range allowed(const struct bounds *bounds, double drift)
{
    struct range range = {-INFINITY, INFINITY};
    for (const struct bound *bound = bounds->first; bound < bounds->end; bound++) {
        double limit = (double)((bound->upwards ? bound->delay : -bound->delay) - bounds->base) -
                       drift * (double)(bound->time - bounds->at);
        range = bound->upwards ? (struct range){range.least, fmin(range.most, limit)}
                               : (struct range){fmax(range.least, limit), range.most};
    }
    return range;
}

/* The margin is concave in the drift. Unless the two directions alternate, it grows without end, and then
 * the least drift that breaks no bound is taken. */
static double fit_drift(const struct bounds *bounds)
{
    int64_t firsts[2] = {INT64_MAX, INT64_MAX}, lasts[2] = {INT64_MIN, INT64_MIN};
    for (const struct bound *bound = bounds->first; bound < bounds->end; bound++) {
        firsts[bound->upwards] = MIN(firsts[bound->upwards], bound->time);
        lasts[bound->upwards] = MAX(lasts[bound->upwards], bound->time);
    }
    double span = (double)(MAX(lasts[0], lasts[1]) - MIN(firsts[0], firsts[1]));
    bool alternate = (double)(MIN(lasts[0], lasts[1]) - MAX(firsts[0], firsts[1])) > span / 4;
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

static struct pair fit_pair(const struct bound *first, const struct bound *end)
{
    struct bounds bounds = {first, end, first->time / 2 + end[-1].time / 2,
                            first->upwards ? first->delay : -first->delay};
    struct pair pair = {first->low, first->high, INT64_MAX, {.at = bounds.at, .uncertainty = -1}};
    struct range range = allowed(&bounds, 0);
    double unmoved = (double)-bounds.base;
    bool holds = range.least <= unmoved && unmoved <= range.most;
    if (isinf(range.least) || isinf(range.most)) {
        pair.ahead.offset = holds ? 0 : bounds.base + llround(isinf(range.least) ? range.most : range.least);
    } else if (holds && range.most - range.least > 2 * LOOSE_MARGIN) {
        pair.weight = pair.ahead.uncertainty = llround(fmax(range.most - unmoved, unmoved - range.least));
    } else {
        pair.ahead.drift = fit_drift(&bounds);
        range = allowed(&bounds, pair.ahead.drift);
        pair.ahead.offset = bounds.base + llround((range.least + range.most) / 2);
        pair.weight = pair.ahead.uncertainty = llround(ceil(fabs(range.most - range.least) / 2));
    }
    return pair;
}

static int32_t root_of(int32_t *parents, int32_t clock)
{
    while (parents[clock] != clock)
        clock = parents[clock] = parents[parents[clock]];
    return clock;
}

/* Kruskal's algorithm. Gives each clock the list of its pairs in the tree. */
static void choose_tree(struct column *pairs, int32_t clocks, GSList **branches)
{
    g_autofree int32_t *parents = g_new(int32_t, clocks);
    for (int32_t clock = 0; clock < clocks; clock++)
        parents[clock] = clock;
    SORT_BY(pairs, struct pair, weight);
    COLUMN_EACH(struct pair, pair, pairs) {
        int32_t low = root_of(parents, pair->low), high = root_of(parents, pair->high);
        if (low != high) {
            parents[high] = low;
            branches[pair->low] = g_slist_prepend(branches[pair->low], pair);
            branches[pair->high] = g_slist_prepend(branches[pair->high], pair);
        }
    }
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
                         .drift = CLAMP(rate * (1 + known->drift) - 1, -0.5, 0.5),
                         .uncertainty = known->uncertainty < 0 || ahead->uncertainty < 0
                                            ? -1
                                            : known->uncertainty + ahead->uncertainty};
}

static void spread(int32_t root, GSList **branches, struct skew *skews, bool *reached)
{
    GQueue queue = G_QUEUE_INIT;
    skews[root].uncertainty = root ? -1 : 0;
    reached[root] = true;
    for (g_queue_push_tail(&queue, &skews[root]); queue.length;) {
        const struct skew *known = g_queue_pop_head(&queue);
        int32_t clock = (int32_t)(known - skews);
        for (const GSList *branch = branches[clock]; branch; branch = branch->next) {
            const struct pair *pair = branch->data;
            int32_t other = pair->low == clock ? pair->high : pair->low;
            if (!reached[other]) {
                reached[other] = true;
                skews[other] = follow(pair, pair->low == clock, known);
                g_queue_push_tail(&queue, &skews[other]);
            }
        }
        g_slist_free(branches[clock]);
    }
}

void skew_fit(struct column *bounds, int32_t clocks, struct column *skews)
{
    SORT_BY(bounds, struct bound, upwards);
    SORT_BY(bounds, struct bound, bin);
    SORT_BY(bounds, struct bound, high);
    SORT_BY(bounds, struct bound, low);
    struct column pairs = {0};
    const struct bound *all = COLUMN_ROWS(bounds, struct bound);
    for (size_t first = 0, end = 0, count = COLUMN_COUNT(bounds, struct bound); first < count; first = end) {
        while (end < count && all[end].low == all[first].low && all[end].high == all[first].high)
            end++;
        *COLUMN_ADD(&pairs, struct pair) = fit_pair(all + first, all + end);
    }
    g_autofree GSList **branches = g_new0(GSList *, clocks);
    g_autofree bool *reached = g_new0(bool, clocks);
    choose_tree(&pairs, clocks, branches);
    struct skew *fitted = column_zeros(skews, (size_t)clocks * sizeof *fitted);
    for (int32_t clock = 0; clock < clocks; clock++)
        if (!reached[clock])
            spread(clock, branches, fitted, reached);
    column_free(&pairs);
}
