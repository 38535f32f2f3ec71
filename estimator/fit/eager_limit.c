/* Only a send that began before its receive was posted tells anything. If it also ended before, it was eager.
 * Otherwise it was held, or else it was eager and the post happened to fall within it. */
#include "estimator/fit/eager_limit.h"

#define CLEARLY_HELD 20000 /* ns: no eager send takes so long without cause */
#define RARE 50            /* a stall makes one eager send in so many look clearly held, at most */
#define NO_CHANCE 16       /* so many sends should have been free, had they been eager */

/* Of the sends on one link, by whether they are larger than all that were free. */
struct evidence {
    int64_t free, overlapping;                /* of the smaller */
    int64_t larger, larger_overlapping, held; /* the last are clearly so */
};

struct bounds {
    int64_t largest_free[LINK_KINDS];
    int64_t smallest_overlapping[LINK_KINDS], smallest_held[LINK_KINDS]; /* of the larger */
};

static void find_largest_free(const struct model *model, struct bounds *bounds)
{
    EACH_RANK(rank, model->trace)
        for (uint32_t i = 0; i < rank->send_count; i++) {
            const struct end *send = &rank->sends[i];
            int64_t *largest = &bounds->largest_free[model_link(model, rank->rank, send->peer)];
            if ((int64_t)send->bytes > *largest && send_is_standard(send) &&
                rank->events[send->done].end <= rank->postings[i].posted)
                *largest = send->bytes;
        }
    exchange_reduce(bounds->largest_free, LINK_KINDS, REDUCE_MOST);
}

static void weigh_sends(const struct model *model, const struct rank_trace *rank, struct bounds *bounds,
                        struct evidence *links)
{
    for (uint32_t i = 0; i < rank->send_count; i++) {
        const struct end *send = &rank->sends[i];
        if (!send_is_standard(send) || model_completion_count(model_rank(model, rank), send->done) > 1)
            continue;
        enum link_kind link = model_link(model, rank->rank, send->peer);
        struct evidence *evidence = &links[link];
        const struct event *done = &rank->events[send->done];
        int64_t posted = rank->postings[i].posted, bytes = send->bytes;
        bool overlaps = done->start < posted && posted < done->end;
        if (bytes <= bounds->largest_free[link]) {
            evidence->free += done->end <= posted;
            evidence->overlapping += overlaps;
            continue;
        }
        evidence->larger++;
        if (!overlaps)
            continue;
        evidence->larger_overlapping++;
        bounds->smallest_overlapping[link] = MIN(bounds->smallest_overlapping[link], bytes);
        if (posted - done->start > MAX(CLEARLY_HELD, 2 * (done->end - posted))) {
            evidence->held++;
            bounds->smallest_held[link] = MIN(bounds->smallest_held[link], bytes);
        }
    }
}

/* Whether the larger sends overlapped their post too often for none of them to have ended before it. */
static bool is_beyond_chance(const struct evidence *evidence)
{
    double free_share = (double)(evidence->free + 1) / (double)(evidence->free + evidence->overlapping + 1);
    return free_share * (double)evidence->larger_overlapping >= NO_CHANCE;
}

void eager_limit_fit(const struct model *model, struct profile *profile)
{
    struct bounds bounds = {{0, 0}, {INT64_MAX, INT64_MAX}, {INT64_MAX, INT64_MAX}};
    struct evidence links[LINK_KINDS] = {0};
    find_largest_free(model, &bounds);
    EACH_RANK(rank, model->trace)
        weigh_sends(model, rank, &bounds, links);
    exchange_reduce(bounds.smallest_overlapping, LINK_KINDS, REDUCE_LEAST);
    exchange_reduce(bounds.smallest_held, LINK_KINDS, REDUCE_LEAST);
    exchange_reduce((int64_t *)links, LINK_KINDS * (sizeof *links / sizeof(int64_t)), REDUCE_SUM);
    for (int link = 0; link < LINK_KINDS; link++) {
        int64_t *limit = &profile->links[link].eager_limit;
        while (*limit < bounds.largest_free[link])
            *limit *= 2;
        if (is_beyond_chance(&links[link]))
            *limit = MIN(*limit, bounds.smallest_overlapping[link] - 1);
        else if (RARE * links[link].held > links[link].larger)
            *limit = MIN(*limit, bounds.smallest_held[link] - 1);
    }
}
