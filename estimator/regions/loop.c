/* The main loop is the one around the heaviest repeated computation. A sequence of calls cannot tell a short
 * inner loop from a check that is made every few iterations, so a few trips count as the first. */
#include "estimator/regions/loop.h"

#define LEAST_ITERATIONS 3
#define MOST_INNER_TRIPS 8
#define MOST_NEIGHBOURS 26

#define SITE(i) (&g_array_index(sites, struct site_use, i))
#define STEP(i) (&g_array_index(steps, struct step, i))

static const struct step *find_heaviest(const GArray *steps)
{
    const struct step *heaviest = NULL;
    for (guint i = 0; i < steps->len; i++)
        if (STEP(i)->count >= LEAST_ITERATIONS - 1 && (!heaviest || STEP(i)->time > heaviest->time))
            heaviest = STEP(i);
    return heaviest;
}

static bool overlaps(uint64_t first, uint64_t last, const struct step *step)
{
    return first <= step->last && last >= step->first;
}

/* The same computation has other neighbours in iterations that take a branch, and in the first or last. */
static int64_t count_iterations(const GArray *sites, const GArray *steps, const struct step *heaviest)
{
    double least_mean = (double)heaviest->time / (double)heaviest->count / 3;
    int64_t after = 0, before = 0;
    for (guint i = 0; i < steps->len; i++) {
        const struct step *step = STEP(i);
        if ((double)step->time >= least_mean * (double)step->count && step->count > 1) {
            after += step->from == heaviest->from ? step->count : 0;
            before += step->to == heaviest->to ? step->count : 0;
        }
    }
    int64_t count = MAX(MAX(after, before), 1);
    /* The step that closes a loop runs once less than those inside it. */
    for (guint i = 0; i < sites->len; i++)
        if (SITE(i)->count % (count + 1) == 0 && SITE(i)->count % count != 0 &&
            overlaps(SITE(i)->first, SITE(i)->last, heaviest))
            return count + 1;
    return count;
}

/* One site may serve all neighbours, so that only one in so many runs of its step holds the computation. */
static int64_t count_trips(const struct step *step)
{
    int mean = step_length(step->time / (uint64_t)step->count);
    int64_t heavy = 0, light = 0;
    for (int length = 0; length < STEP_LENGTHS; length++) {
        heavy += length >= mean ? step->lengths[length] : 0;
        light += length < mean - 2 ? step->lengths[length] : 0;
    }
    int64_t trips = (step->count + heavy / 2) / MAX(heavy, 1);
    return heavy + light >= step->count - step->count / 20 && trips <= MOST_NEIGHBOURS ? MAX(trips, 1) : 1;
}

/* Whether a site is called throughout the time in which the heaviest step repeats. */
static bool goes_along(const struct site_use *site, const struct step *heaviest)
{
    uint64_t first = MAX(site->first, heaviest->first), last = MIN(site->last, heaviest->last);
    return site->count >= LEAST_ITERATIONS && last > first &&
           last - first >= (heaviest->last - heaviest->first) / 2;
}

/* The most frequent such site that clearly repeats less than `count` times. */
static const struct site_use *find_outer(const GArray *sites, const struct step *heaviest, int64_t count)
{
    const struct site_use *outer = NULL;
    for (guint i = 0; i < sites->len; i++)
        if (goes_along(SITE(i), heaviest) && SITE(i)->count <= count / 2 &&
            (!outer || SITE(i)->count > outer->count))
            outer = SITE(i);
    return outer;
}

bool loop_find(const GArray *sites, const GArray *steps, struct finding *loop)
{
    const struct step *heaviest = find_heaviest(steps);
    if (!heaviest || (loop->count = count_iterations(sites, steps, heaviest)) < LEAST_ITERATIONS)
        return false;
    int64_t trips = count_trips(heaviest);
    if (loop->count % trips == 0 && loop->count / trips >= LEAST_ITERATIONS)
        loop->count /= trips;
    const struct site_use *outer = find_outer(sites, heaviest, loop->count);
    while (outer && loop->count % outer->count == 0 && loop->count / outer->count <= MOST_INNER_TRIPS) {
        loop->count = outer->count;
        outer = find_outer(sites, heaviest, loop->count);
    }
    for (int i = 0; outer && i < OUTER_LOOPS; i++) {
        loop->outer[i] = (struct outer_loop){outer->count, outer->text};
        outer = find_outer(sites, heaviest, outer->count);
    }
    const struct site_use *first = SITE(heaviest->from), *last = SITE(heaviest->to);
    for (guint i = 0; i < sites->len; i++) {
        if (SITE(i)->count < loop->count - 1 || !overlaps(SITE(i)->first, SITE(i)->last, heaviest))
            continue;
        first = SITE(i)->first < first->first ? SITE(i) : first;
        last = SITE(i)->last > last->last ? SITE(i) : last;
    }
    loop->from = first->text;
    loop->to = last->text;
    loop->symbol = last->symbol;
    loop->time = (double)(last->last - first->first);
    return true;
}
