/* A long wait is looked into by itself. Short ones are pooled by site, and the one that fills the pool stands
 * for it: so the cost follows the number of events, however many of them wait. */
#include "analyses/blame.h"

#include "analyses/parallel/router.h"
#include "analyses/support/sort.h"
#include "analyses/support/tally.h"
#include "analyses/timing.h"

#define LEAST_INQUIRIES 256 /* for a rank */
#define EVENTS_AN_INQUIRY 256
#define LEAST_REACH 256 /* events that an inquiry may look back; one for much time gets more */

/* An instant at which two ranks were in step, and how long the waiting one had waited until then. */
struct meeting {
    int64_t time, waited;
    int32_t rank; /* plus 1: the entry is left over from another rank if it differs */
};

struct inquiry {
    int64_t from, until;     /* the last meeting, and the end of the wait */
    int64_t wait, own_waits; /* the second is the waiting rank's, between the two */
    int64_t weight, reach;
    int32_t rank, site, culprit;
};

struct usual {
    uint64_t key;
    int64_t time, ranks;   /* the least mean of any rank */
    int64_t score, serial; /* in the inquiry of that number */
};

struct blamer {
    const struct trace *trace;
    struct tally usual, blames;
    int64_t serial;
    struct meeting *with_culprit, *at_site;
    struct inquiry *pools; /* for each site */
};

static void keep_usual(struct tally *usual, struct usual more)
{
    struct usual *kept = TALLY_ROW(usual, more.key, struct usual);
    *kept = (struct usual){more.key, kept->ranks ? MIN(kept->time, more.time) : more.time,
                           kept->ranks + more.ranks, 0, 0};
}

static void find_usual_times(struct blamer *blamer)
{
    struct column all = {0};
    COLUMN_EACH(const struct matched_stretch, row, &blamer->trace->tables[MATCHED_STRETCH])
        keep_usual(&blamer->usual, (struct usual){key_pair((uint32_t)row->from_site, (uint32_t)row->to_site),
                                                  row->time / row->count, 1, 0, 0});
    exchange_share(&blamer->usual.rows, &all);
    tally_free(&blamer->usual);
    COLUMN_EACH(const struct usual, more, &all)
        keep_usual(&blamer->usual, *more);
    column_free(&all);
}

/* Adds one run of a stretch to its score, and returns that. Where none runs longer than usual, the longest
 * wins. */
static int64_t score_stretch(struct blamer *blamer, const struct event *from, const struct event *to)
{
    struct usual *usual = tally_find(&blamer->usual, key_pair(from->site, to->site));
    int64_t time = to->start - from->end;
    if (usual->serial != blamer->serial)
        usual->score = 0;
    usual->serial = blamer->serial;
    return usual->score += time - (usual->ranks > 1 ? usual->time : 0) + time / 16;
}

/* The culprit's first call from that instant on, or else its last. */
static uint32_t late_call(const struct trace *trace, const struct rank_trace *rank,
                          const struct inquiry *inquiry)
{
    uint32_t first = rank_events_before(rank, inquiry->until);
    for (uint32_t i = first; i < rank->event_count && i - first < inquiry->reach; i++)
        if (event_is_boundary(trace, &rank->events[i]))
            return i + 1;
    return first;
}

static struct blame inquire(struct blamer *blamer, const struct inquiry *inquiry)
{
    const struct rank_trace *rank = trace_rank(blamer->trace, inquiry->culprit);
    struct blame blame = {inquiry->rank, inquiry->site, inquiry->culprit, -1, -1, -1, -1, 0, 0};
    const struct event *later = NULL;
    int64_t best = INT64_MIN, longest = 0, waits = 0, reach = inquiry->reach;
    blamer->serial++;
    for (uint32_t i = late_call(blamer->trace, rank, inquiry); i-- > 0 && reach-- > 0;) {
        const struct event *event = &rank->events[i];
        if (!event_is_boundary(blamer->trace, event))
            continue;
        int64_t score = later ? score_stretch(blamer, event, later) : INT64_MIN;
        if (score > best) {
            best = score;
            blame.from_site = (int32_t)event->site;
            blame.to_site = (int32_t)later->site;
        }
        int64_t wait = MIN(event->start + rank->waits[i], inquiry->until) - MAX(event->start, inquiry->from);
        if (later && rank->waits[i] && rank->causes[i].culprit == inquiry->rank)
            break; /* a later meeting */
        waits += MAX(wait, 0);
        if (wait > longest) {
            longest = wait;
            blame.prior_site = (int32_t)event->site;
            blame.prior_culprit = rank->causes[i].culprit;
        }
        if (later && event->start <= inquiry->from)
            break;
        later = event;
    }
    int64_t indirect = CLAMP(waits - inquiry->own_waits, 0, inquiry->wait);
    blame.indirect = (int64_t)((__int128)inquiry->weight * indirect / inquiry->wait);
    blame.direct = inquiry->weight - blame.indirect;
    return blame;
}

static void serve(void *context, struct column *inquiries)
{
    struct blamer *blamer = context;
    COLUMN_EACH(const struct inquiry, inquiry, inquiries) {
        struct blame blame = inquire(blamer, inquiry);
        struct blame *sum = TALLY_ROW(
            &blamer->blames,
            hash_bytes(0, &blame, offsetof(struct blame, prior_culprit) + sizeof blame.prior_culprit),
            struct blame);
        blame.direct += sum->direct;
        blame.indirect += sum->indirect;
        *sum = blame;
    }
}

static void send_pool(const struct trace *trace, struct router *router, struct inquiry *pool,
                      double reach_a_ns)
{
    pool->reach = LEAST_REACH + (int64_t)MIN((double)pool->weight * reach_a_ns, UINT32_MAX);
    if (pool->weight > 0)
        *ROUTER_ADD(router, trace->owners[pool->culprit], struct inquiry) = *pool;
    pool->weight = 0;
}

static inline struct meeting later_meeting(struct meeting known, struct meeting other)
{
    return other.rank == known.rank && other.time > known.time ? other : known;
}

static void send_inquiries(struct blamer *blamer, const struct rank_trace *rank, struct router *router)
{
    int64_t total = 0, count = 0, waited = 0,
            most = MAX(LEAST_INQUIRIES, rank->event_count / EVENTS_AN_INQUIRY);
    for (uint32_t i = 0; i < rank->event_count; i++) {
        total += rank->waits[i];
        count += rank->waits[i] > 0;
    }
    int64_t full = count > most ? total / most : 0;
    double reach_a_ns = total > 0 ? 4.0 * rank->event_count / (double)total : 0;
    struct meeting all = {0, 0, rank->rank + 1};
    struct column sites = {0};
    for (uint32_t i = 0; count && i < rank->event_count; i++) {
        const struct event *event = &rank->events[i];
        struct meeting *site = &blamer->at_site[event->site];
        if (site->rank != all.rank)
            *COLUMN_ADD(&sites, uint32_t) = event->site;
        int64_t wait = rank->waits[i];
        if (wait) {
            struct meeting *pair = &blamer->with_culprit[rank->causes[i].culprit];
            struct meeting last = later_meeting(later_meeting(all, *pair), *site);
            struct inquiry *pool = &blamer->pools[event->site];
            *pool = (struct inquiry){MIN(last.time, event->start),
                                     event->start + wait,
                                     wait,
                                     waited - last.waited,
                                     pool->weight + wait,
                                     0,
                                     rank->rank,
                                     (int32_t)event->site,
                                     rank->causes[i].culprit};
            if (pool->weight >= full)
                send_pool(blamer->trace, router, pool, reach_a_ns);
            waited += wait;
            *pair = (struct meeting){event->start + wait, waited, all.rank};
        }
        *site = (struct meeting){event->end, waited, all.rank};
        if (event->flags & EVENT_UNITES)
            all = *site;
    }
    COLUMN_EACH(const uint32_t, site, &sites)
        send_pool(blamer->trace, router, &blamer->pools[*site], reach_a_ns);
    column_free(&sites);
}

void blame_waits(const struct trace *trace, struct column *blames)
{
    struct blamer blamer = {.trace = trace,
                            .with_culprit = g_new0(struct meeting, trace->size),
                            .at_site = g_new0(struct meeting, trace->site_count),
                            .pools = g_new0(struct inquiry, trace->site_count)};
    find_usual_times(&blamer);
    struct router router = router_open(serve, NULL, &blamer);
    EACH_RANK(rank, trace)
        send_inquiries(&blamer, rank, &router);
    router_close(&router);
    struct column *own = &blamer.blames.rows;
    SORT_BY(own, struct blame, rank); /* a rank's inquiries come in order, whatever the processes */
    SORT_BY(own, struct blame, culprit);
    exchange_gather(own, blames);
    tally_free(&blamer.usual);
    tally_free(&blamer.blames);
    g_free(blamer.with_culprit);
    g_free(blamer.at_site);
    g_free(blamer.pools);
}
