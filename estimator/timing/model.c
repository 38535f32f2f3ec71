#include "estimator/timing/model.h"

#include "estimator/timing/classes.h"
#include "estimator/timing/plans.h"

/* With `completions` NULL it counts each event's, and otherwise it places them, from the last one back. */
static void place_completions(const struct rank_trace *rank, uint32_t *ends, struct completion *completions)
{
#define PLACE(rows, count, kind) \
    for (uint32_t i = rank->count; i-- > 0;) \
        if (rank->rows[i].done != TRACE_NONE && completions) \
            completions[--ends[rank->rows[i].done]] = (struct completion){i, kind}; \
        else if (rank->rows[i].done != TRACE_NONE) \
            ends[rank->rows[i].done]++;
    PLACE(parts, part_count, COMPLETES_PART)
    PLACE(receives, receive_count, COMPLETES_RECEIVE)
    PLACE(sends, send_count, COMPLETES_SEND)
}

static void index_completions(struct model *model)
{
    const struct trace *trace = model->trace;
    size_t events = 0, operations = 0;
    EACH_RANK(rank, trace) {
        events += (size_t)rank->event_count + 1;
        operations += (size_t)rank->send_count + rank->receive_count + rank->part_count;
    }
    uint32_t *firsts = column_zeros(&model->first_completions, events * sizeof *firsts);
    struct completion *completions = column_reset(&model->completions, operations * sizeof *completions);
    EACH_RANK(rank, trace) {
        struct rank_model *own = model_rank(model, rank);
        own->first_completions = firsts;
        own->completions = completions;
        place_completions(rank, firsts, NULL);
        for (uint32_t i = 0; i < rank->event_count; i++) {
            firsts[i + 1] += firsts[i];
            own->has_threads |=
                rank->events[i].thread && trace->site_layers[rank->events[i].site] == LAYER_MPI;
        }
        uint32_t count = firsts[rank->event_count];
        place_completions(rank, firsts, completions);
        completions += count;
        firsts += rank->event_count + 1;
    }
}

static uint32_t first_with_others(const struct rank_trace *rank, const struct end *ends, uint32_t count)
{
    for (const struct end *end = ends; end < ends + count; end++)
        if (end->peer != rank->rank)
            return end->event;
    return TRACE_NONE;
}

static uint32_t find_first_operation(const struct model *model, const struct rank_trace *rank)
{
    uint32_t send = first_with_others(rank, rank->sends, rank->send_count);
    uint32_t receive = first_with_others(rank, rank->receives, rank->receive_count),
             first = MIN(send, receive);
    for (const struct part *part = rank->parts; part < rank->parts + rank->part_count; part++)
        if (model->groups[part->comm].size > 1)
            return MIN(first, part->event);
    return first;
}

struct model *model_new(struct trace *trace)
{
    struct model *model = g_new0(struct model, 1);
    model->trace = trace;
    model->ranks = g_new0(struct rank_model, (size_t)trace->rank_count + 1);
    classes_assign(model);
    index_completions(model);
    plans_make(model);
    struct span *spans = column_zeros(&model->spans, trace->lists[LIST_SPANS].size);
    EACH_RANK(rank, trace) {
        model_rank(model, rank)->first_operation = find_first_operation(model, rank);
        model_rank(model, rank)->spans = spans;
        spans += rank->span_count;
    }
    model_place(model, trace->nodes);
    return model;
}

void model_place(struct model *model, const int32_t *nodes)
{
    const struct trace *trace = model->trace;
    model->nodes = nodes;
    for (uint32_t comm = 0; comm < trace->comm_count; comm++)
        model->groups[comm].fullest.size = 0;
    bool crosses = false;
    EACH_RANK(rank, trace)
        for (uint32_t i = 0; !crosses && i < rank->send_count; i++)
            crosses = model_link(model, rank->rank, rank->sends[i].peer) == LINK_BETWEEN;
    struct map used = {0};
    for (int32_t rank = 0; rank < trace->size; rank++)
        map_entry_of(&used, (uint64_t)nodes[rank])->value = 1;
    model->node_count = (int32_t)used.count;
    model->shares_nodes = exchange_value(crosses, REDUCE_MOST) && model->node_count < trace->size;
    map_clear(&used);
}

void model_free(struct model *model)
{
    for (int32_t i = 0; i < model->trace->rank_count; i++)
        column_free(&model->ranks[i].changes);
    for (uint32_t comm = 0; comm < model->trace->comm_count; comm++) {
        g_free(model->groups[comm].ranks);
        column_free(&model->groups[comm].fullest);
        column_free(&model->groups[comm].shares);
    }
    map_clear(&model->out_degrees);
    column_free(&model->first_completions);
    column_free(&model->completions);
    column_free(&model->plans);
    column_free(&model->times);
    column_free(&model->spans);
    g_free(model->site_classes);
    g_free(model->function_operations);
    g_free(model->ranks);
    g_free(model->groups);
    g_free(model);
}
