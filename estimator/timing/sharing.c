#include "estimator/timing/sharing.h"

#include "analyses/parallel/router.h"
#include "analyses/support/sort.h"

#define WHOLE_PORT (1 << 20) /* demands are integers, so that the order of their sum does not matter */

struct transfer {
    int64_t start, duration;
    int32_t node, demand;
    int32_t sender, receiver;
    uint32_t send, receive;
};

struct answer {
    int64_t duration;
    int32_t rank;
    uint32_t index : 31, sends : 1;
};

struct context {
    struct sharing *sharing;
    const struct model *model;
    struct column transfers;
};

static void keep_transfers(void *context, struct column *records)
{
    column_append(&((struct context *)context)->transfers, records->data, records->size);
}

/* A rank's transfers leave one after another, so only those of different ranks overlap. */
static void offer_rank(struct context *context, struct router *router, struct costs *costs,
                       const struct rank_trace *rank, int process)
{
    const struct model *model = context->model;
    const int64_t *starts = sharing_sends(&context->sharing->starts, model->trace, rank);
    struct column order = {0};
    for (uint32_t i = 0; i < rank->send_count; i++)
        if (starts[i] >= 0 && model_link(model, rank->rank, rank->sends[i].peer) == LINK_BETWEEN)
            *COLUMN_ADD(&order, struct sort_item) = (struct sort_item){starts[i], i};
    sort_items(&order);
    int64_t port = 0;
    COLUMN_EACH(const struct sort_item, item, &order) {
        const struct end *send = &rank->sends[item->index];
        int64_t duration = costs_find(costs, LINK_BETWEEN, send->bytes)->transfer,
                start = MAX(port, item->key);
        if (!duration)
            continue;
        double demand = MIN((double)send->bytes / (double)duration / costs->injection, 1);
        *ROUTER_ADD(router, process, struct transfer) = (struct transfer){
            start,      duration,   model->nodes[rank->rank], (int32_t)(demand * WHOLE_PORT),
            rank->rank, send->peer, (uint32_t)item->index,    send->partner};
        port = start + duration;
    }
    column_free(&order);
}

/* A node's transfers meet on the process of its lowest rank. */
static void collect_transfers(struct context *context, struct costs *costs)
{
    const struct trace *trace = context->model->trace;
    const int32_t *nodes = context->model->nodes;
    struct map processes = {0};
    for (int32_t rank = trace->size; rank-- > 0;)
        map_entry_of(&processes, (uint64_t)nodes[rank])->value = (uint64_t)trace->owners[rank] + 1;
    struct router router = router_open(keep_transfers, NULL, context);
    EACH_RANK(rank, trace)
        offer_rank(context, &router, costs, rank, (int)map_get(&processes, (uint64_t)nodes[rank->rank]) - 1);
    router_close(&router);
    map_clear(&processes);
}

/* Replaces each start by the time that is added to the duration. */
static void share_node(struct transfer *transfers, size_t count, struct column *ends)
{
    ends->size = 0;
    for (size_t i = 0; i < count; i++) {
        *COLUMN_ADD(ends, struct sort_item) = (struct sort_item){transfers[i].start, 2 * i};
        *COLUMN_ADD(ends, struct sort_item) =
            (struct sort_item){transfers[i].start + transfers[i].duration, 2 * i + 1};
    }
    sort_items(ends);
    int64_t demand = 0, time = 0, excess = 0;
    COLUMN_EACH(const struct sort_item, end, ends) {
        if (demand > WHOLE_PORT)
            excess += cost_round((double)(end->key - time) * (double)(demand - WHOLE_PORT) / WHOLE_PORT);
        time = end->key;
        struct transfer *transfer = &transfers[end->index / 2];
        demand += end->index % 2 ? -transfer->demand : transfer->demand;
        if (end->index % 2)
            transfer->start = excess - transfer->start;
        else
            transfer->start = excess;
    }
}

static void take_answers(void *data, struct column *records)
{
    const struct context *context = data;
    const struct trace *trace = context->model->trace;
    COLUMN_EACH(const struct answer, answer, records) {
        const struct rank_trace *rank = trace_rank(trace, answer->rank);
        (answer->sends ? sharing_sends(&context->sharing->send_transfers, trace, rank)
                       : sharing_receives(&context->sharing->receive_transfers, trace, rank))[answer->index] =
            answer->duration;
    }
}

static bool answer_transfers(struct context *context)
{
    const struct trace *trace = context->model->trace;
    bool stretched = false;
    struct router router = router_open(take_answers, NULL, context);
    COLUMN_EACH(const struct transfer, transfer, &context->transfers) {
        if (!transfer->start)
            continue;
        int64_t duration = transfer->duration + transfer->start;
        *ROUTER_ADD(&router, trace->owners[transfer->sender], struct answer) =
            (struct answer){duration, transfer->sender, transfer->send, true};
        *ROUTER_ADD(&router, trace->owners[transfer->receiver], struct answer) =
            (struct answer){duration, transfer->receiver, transfer->receive, false};
        stretched = true;
    }
    router_close(&router);
    return exchange_value(stretched, REDUCE_MOST);
}

bool sharing_stretch(struct sharing *sharing, const struct model *model, struct costs *costs)
{
    const struct column *lists = model->trace->lists;
    struct context context = {sharing, model, {0}};
    collect_transfers(&context, costs);
    SORT_BY(&context.transfers, struct transfer, node);
    struct transfer *transfers = COLUMN_ROWS(&context.transfers, struct transfer);
    struct column ends = {0};
    for (size_t first = 0, count = COLUMN_COUNT(&context.transfers, struct transfer), next = 0; first < count;
         first = next) {
        while (next < count && transfers[next].node == transfers[first].node)
            next++;
        share_node(transfers + first, next - first, &ends);
    }
    column_free(&ends);
    column_zeros(&sharing->send_transfers, COLUMN_COUNT(&lists[LIST_SENDS], struct end) * sizeof(int64_t));
    column_zeros(&sharing->receive_transfers,
                 COLUMN_COUNT(&lists[LIST_RECEIVES], struct end) * sizeof(int64_t));
    bool stretched = answer_transfers(&context);
    column_free(&context.transfers);
    return stretched;
}

void sharing_free(struct sharing *sharing)
{
    column_free(&sharing->starts);
    column_free(&sharing->send_transfers);
    column_free(&sharing->receive_transfers);
}
