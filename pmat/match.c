/* Each receive is sent to its sender's process. There, the sends to one receiver form a queue, whose head is
 * nearly always the one asked for. Those passed over wait in a queue for their channel. */
#include "pmat/match.h"

#include "analyses/parallel/router.h"
#include "analyses/support/tally.h"

#define UNPAIRED END_HOLDS /* while matching, marks a send whose `partner` is the next of its queue */
#define PASSED_OVER (UINT64_C(1) << 32)
#define PRESENT (UINT64_C(1) << 33)

struct query {
    int32_t sender, receiver, tag;
    uint32_t comm, receive;
    uint32_t flags; /* END_PEEK, END_AMBIGUOUS and END_FILTERED; the reply adds those of the send */
    uint32_t send;
};

struct matcher {
    struct trace *trace;
    struct map pairs;    /* the head of each pair's queue, with PASSED_OVER once it has done so */
    struct map channels; /* the head plus 1, and the tail */
};

/* Each message may have a pair of its own, so their map is sized once, in a column that can spill. */
static struct map map_of_pairs(const struct trace *trace, struct column *entries)
{
    g_autofree int32_t *last_senders = g_new0(int32_t, trace->size); /* plus 1 */
    size_t pairs = 0;
    EACH_RANK(rank, trace) {
        for (const struct end *send = rank->sends; send < rank->sends + rank->send_count; send++) {
            if (send->peer >= 0) {
                pairs += last_senders[send->peer] != rank->rank + 1;
                last_senders[send->peer] = rank->rank + 1;
            }
        }
    }
    unsigned bits = g_bit_storage(2 * pairs + 2);
    size_t size = (size_t)1 << bits;
    return (struct map){column_zeros(entries, size * sizeof(struct map_entry)), size - 1, 0, 64 - bits};
}

static void queue_sends(struct matcher *matcher, struct rank_trace *rank)
{
    for (uint32_t i = rank->send_count; i-- > 0;) {
        struct end *send = &rank->sends[i];
        if (send->peer < 0 || send->flags & END_CANCELLED)
            continue;
        struct map_entry *head =
            map_entry_of(&matcher->pairs, key_pair((uint32_t)send->peer, (uint32_t)rank->rank));
        send->partner = head->value ? (uint32_t)head->value : TRACE_NONE;
        send->flags |= UNPAIRED;
        head->value = PRESENT | i;
    }
}

static uint64_t channel_key(const struct query *query, uint32_t comm, int32_t tag)
{
    return key_of_four((uint32_t)query->sender, (uint32_t)query->receiver, comm, (uint32_t)tag);
}

static void pass_over(struct matcher *matcher, const struct query *query, struct end *sends, uint32_t index)
{
    struct map_entry *queue =
        map_entry_of(&matcher->channels, channel_key(query, sends[index].comm, sends[index].tag));
    sends[index].partner = TRACE_NONE;
    if (queue->value)
        sends[(uint32_t)queue->value].partner = index;
    queue->value = key_pair(queue->value ? (uint32_t)(queue->value >> 32) : index + 1, index);
}

static uint32_t take_passed_over(struct matcher *matcher, const struct query *query, const struct end *sends)
{
    struct map_entry *queue = map_find(&matcher->channels, channel_key(query, query->comm, query->tag));
    if (!queue)
        return TRACE_NONE;
    uint32_t index = (uint32_t)(queue->value >> 32) - 1, next = sends[index].partner;
    if (query->flags & END_PEEK)
        return index;
    if (next == TRACE_NONE)
        map_erase(&matcher->channels, queue);
    else
        queue->value = key_pair(next + 1, (uint32_t)queue->value);
    return index;
}

static uint32_t take_send(struct matcher *matcher, const struct query *query, struct end *sends)
{
    struct map_entry *head =
        map_find(&matcher->pairs, key_pair((uint32_t)query->receiver, (uint32_t)query->sender));
    if (!head)
        return TRACE_NONE;
    uint64_t state = head->value & (PRESENT | PASSED_OVER);
    uint32_t index = state & PASSED_OVER ? take_passed_over(matcher, query, sends) : TRACE_NONE;
    if (index != TRACE_NONE)
        return index;
    for (index = (uint32_t)head->value;
         index != TRACE_NONE && (sends[index].tag != query->tag || sends[index].comm != query->comm);) {
        uint32_t next = sends[index].partner;
        pass_over(matcher, query, sends, index);
        state |= PASSED_OVER;
        index = next;
    }
    head->value = state | (index == TRACE_NONE || query->flags & END_PEEK ? index : sends[index].partner);
    return index;
}

/* With many ranks, one receiver's queries each go to another sender's sends. The pair's entry is fetched
 * first, and the send that it names once that has come. */
ROUTER_PREFETCHER fetch_ahead(const struct matcher *matcher, const struct query *query)
{
    const struct query *far = query + 2 * ROUTER_LOOKAHEAD, *near = query + ROUTER_LOOKAHEAD;
    __builtin_prefetch(
        &matcher->pairs
             .entries[map_home(&matcher->pairs, key_pair((uint32_t)far->receiver, (uint32_t)far->sender))]);
    uint64_t head = map_get(&matcher->pairs, key_pair((uint32_t)near->receiver, (uint32_t)near->sender));
    if (head && (uint32_t)head != TRACE_NONE)
        __builtin_prefetch(&trace_rank(matcher->trace, near->sender)->sends[(uint32_t)head], 1);
}

static void serve(void *context, struct column *queries)
{
    struct matcher *matcher = context;
    size_t left = matcher->pairs.count ? COLUMN_COUNT(queries, struct query) : 0;
    COLUMN_EACH(struct query, query, queries) {
        if (left > 2 * ROUTER_LOOKAHEAD) {
            fetch_ahead(matcher, query);
            left--;
        }
        struct end *sends = trace_rank(matcher->trace, query->sender)->sends;
        query->send = take_send(matcher, query, sends);
        if (query->send == TRACE_NONE) {
            query->flags = 0;
            continue;
        }
        struct end *send = &sends[query->send];
        query->flags |= (send->flags & END_AMBIGUOUS) | (send->event == TRACE_NONE ? END_FILTERED : 0);
        if (!(query->flags & END_PEEK)) {
            send->flags = (send->flags & ~UNPAIRED) | query->flags;
            send->partner = query->flags & END_FILTERED ? TRACE_NONE : query->receive;
        }
    }
}

static void take_reply(void *context, struct column *queries)
{
    const struct matcher *matcher = context;
    COLUMN_EACH(const struct query, query, queries) {
        struct end *receive = &trace_rank(matcher->trace, query->receiver)->receives[query->receive];
        receive->flags |= query->flags;
        receive->partner = query->flags & END_FILTERED ? TRACE_NONE : query->send;
    }
}

/* A wildcard that never completed may have taken a message, and so shifted the later ones that it fits. */
static bool fits_wildcard(const struct map *wildcards, const struct end *receive)
{
    const struct wildcard patterns[] = WILDCARDS_FITTING(receive->peer, receive->tag);
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        if (map_get(wildcards,
                    key_of_four((uint32_t)patterns[i].peer, (uint32_t)patterns[i].tag, receive->comm, 0)))
            return true;
    return false;
}

static void ask_senders(const struct trace *trace, const struct rank_trace *rank, struct router *router)
{
    struct map wildcards = {0};
    for (uint32_t i = 0; i < rank->receive_count; i++) {
        const struct end *receive = &rank->receives[i];
        if (receive->flags & END_CANCELLED)
            continue;
        if (G_UNLIKELY(receive->peer < 0 || receive->tag == TAG_ANY)) {
            if (!(receive->flags & END_PEEK))
                map_entry_of(&wildcards,
                             key_of_four((uint32_t)receive->peer, (uint32_t)receive->tag, receive->comm, 0))
                    ->value = 1;
            continue;
        }
        uint32_t flags = (receive->flags & (END_PEEK | END_AMBIGUOUS)) |
                         (receive->event == TRACE_NONE ? END_FILTERED : 0) |
                         (wildcards.count && fits_wildcard(&wildcards, receive) ? END_AMBIGUOUS : 0);
        *ROUTER_ADD(router, trace->owners[receive->peer], struct query) =
            (struct query){receive->peer, rank->rank, receive->tag, receive->comm, i, flags, TRACE_NONE};
    }
    map_clear(&wildcards);
}

void match_messages(struct trace *trace)
{
    struct column entries = {0};
    struct matcher matcher = {.trace = trace, .pairs = map_of_pairs(trace, &entries)};
    EACH_RANK(rank, trace)
        queue_sends(&matcher, rank);
    struct router router = router_open(serve, take_reply, &matcher);
    EACH_RANK(rank, trace)
        ask_senders(trace, rank, &router);
    router_close(&router);
    COLUMN_EACH(struct end, send, &trace->lists[LIST_SENDS]) {
        if (send->flags & UNPAIRED) {
            send->flags &= ~UNPAIRED;
            send->partner = TRACE_NONE;
        }
    }
    column_free(&entries);
    map_clear(&matcher.channels);
}
