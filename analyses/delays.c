/* Follows the blames from wait to wait, to the computation that was really late. */
#include "analyses/blame.h"
#include "analyses/questions.h"
#include "analyses/support/sort.h"
#include "analyses/support/tally.h"

/* The waits of a rank at a site, for one culprit or for any. */
struct waiting {
    const struct blame *direct, *indirect; /* the largest of each */
    int64_t direct_time, indirect_time;
    const struct blame *root; /* whose stretch is their cause */
    bool followed;
};

static uint64_t waiting_key(int32_t rank, int32_t site, int32_t culprit)
{
    return key_of_four((uint32_t)rank, (uint32_t)site, (uint32_t)culprit, 0);
}

static void add_blame(struct tally *waitings, const struct blame *blame, int32_t culprit)
{
    struct waiting *waiting =
        TALLY_ROW(waitings, waiting_key(blame->rank, blame->site, culprit), struct waiting);
    if (!waiting->direct || blame->direct > waiting->direct->direct)
        waiting->direct = blame;
    if (!waiting->indirect || blame->indirect > waiting->indirect->indirect)
        waiting->indirect = blame;
    waiting->direct_time += blame->direct;
    waiting->indirect_time += blame->indirect;
}

/* Pooling may have passed over the waits for that very culprit. */
static struct waiting *prior_of(const struct tally *waitings, const struct blame *blame)
{
    struct waiting *prior =
        tally_find(waitings, waiting_key(blame->culprit, blame->prior_site, blame->prior_culprit));
    return prior ? prior : tally_find(waitings, waiting_key(blame->culprit, blame->prior_site, -1));
}

/* A chain ends at waits that are mostly direct, or where it meets itself. */
static const struct blame *root_of(const struct tally *waitings, const struct blame *blame)
{
    struct waiting *first = prior_of(waitings, blame), *last = first;
    if (!first)
        return blame;
    while (!last->followed && last->indirect_time > last->direct_time && prior_of(waitings, last->indirect)) {
        last->followed = true;
        last = prior_of(waitings, last->indirect);
    }
    last->root = last->root ? last->root : last->direct;
    for (struct waiting *waiting = first; !waiting->root; waiting = prior_of(waitings, waiting->indirect))
        waiting->root = last->root;
    return last->root;
}

static void add_delay(struct tally *delays, const struct blame *cause, int32_t wait_site, int64_t time,
                      int64_t indirect)
{
    if (!time)
        return;
    uint64_t key = key_of_four((uint32_t)cause->culprit, (uint32_t)cause->from_site, (uint32_t)cause->to_site,
                               (uint32_t)wait_site);
    struct matched_delay *sum = TALLY_ROW(delays, key, struct matched_delay);
    *sum = (struct matched_delay){cause->culprit, cause->from_site, cause->to_site,
                                  wait_site,      sum->time + time, sum->indirect_time + indirect};
}

void delays_find(struct trace *trace)
{
    struct column blames = {0};
    struct tally waitings = {0}, delays = {0};
    blame_waits(trace, &blames);
    COLUMN_EACH(const struct blame, blame, &blames) {
        add_blame(&waitings, blame, blame->culprit);
        add_blame(&waitings, blame, -1);
    }
    COLUMN_EACH(const struct blame, blame, &blames) {
        add_delay(&delays, blame, blame->site, blame->direct, 0);
        if (blame->indirect)
            add_delay(&delays, root_of(&waitings, blame), blame->site, blame->indirect, blame->indirect);
    }
    SORT_BY(&delays.rows, struct matched_delay, rank);
    tally_drain(&delays, &trace->tables[MATCHED_DELAY]);
    tally_free(&waitings);
    column_free(&blames);
}
