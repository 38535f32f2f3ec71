#include "analyses/overview.h"

#include <string.h>

#define MAX_THREADS 4096 /* with stacks of their own; further threads share them */

enum overview_layer overview_layer_named(const char *name)
{
    static const char *const names[] = {"user", "openmp", "mpi", "tracer", "transport", "gpu"};
    for (int layer = 0; layer < OVERVIEW_LAYERS; layer++)
        if (strcmp(name, names[layer]) == 0)
            return layer;
    return OVERVIEW_USER;
}

struct overview_shape overview_shape(int64_t events)
{
    struct overview_shape shape = {0};
    for (int64_t bins = (events + OVERVIEW_LEAF - 1) / OVERVIEW_LEAF; bins > 0; shape.levels++) {
        shape.first[shape.levels + 1] = shape.first[shape.levels] + bins;
        bins = bins == 1 ? 0 : (bins + OVERVIEW_FAN - 1) / OVERVIEW_FAN;
    }
    return shape;
}

struct stack {
    uint64_t round; /* it is empty unless this is the current round */
    int used;
    int64_t ends[OVERVIEW_MAX_DEPTH];
};

struct overview_stacks {
    const uint8_t *layers;
    size_t functions;
    uint64_t round;
    GArray *stacks; /* by thread and layer */
};

struct overview_stacks *overview_stacks_new(const uint8_t *layers, size_t functions)
{
    struct overview_stacks stacks = {layers, functions, 1, g_array_new(false, true, sizeof(struct stack))};
    return g_memdup2(&stacks, sizeof stacks);
}

void overview_stacks_free(struct overview_stacks *stacks)
{
    g_array_unref(stacks->stacks);
    g_free(stacks);
}

void overview_stacks_clear(struct overview_stacks *stacks)
{
    stacks->round++;
}

static inline struct stack *stack_of(struct overview_stacks *stacks, int32_t thread, int32_t function)
{
    guint index = (uint32_t)thread % MAX_THREADS * OVERVIEW_LAYERS +
                  ((size_t)function < stacks->functions ? stacks->layers[function] : 0);
    if (G_UNLIKELY(index >= stacks->stacks->len))
        g_array_set_size(stacks->stacks, index + 1);
    struct stack *stack = &g_array_index(stacks->stacks, struct stack, index);
    if (stack->round != stacks->round)
        stack->used = 0;
    stack->round = stacks->round;
    return stack;
}

void overview_stacks_reopen(struct overview_stacks *stacks, const struct matched_view_call *call)
{
    if ((uint8_t)call->depth >= OVERVIEW_MAX_DEPTH)
        return;
    struct stack *stack = stack_of(stacks, call->thread, call->function);
    while (stack->used <= call->depth)
        stack->ends[stack->used++] = INT64_MIN;
    stack->ends[call->depth] = call->start + call->duration;
}

static inline struct matched_view_call enter(struct overview_stacks *stacks,
                                             const struct matched_event *event, int64_t row)
{
    struct stack *stack = stack_of(stacks, event->thread, event->function);
    int depth = 0;
    while (depth < stack->used && stack->ends[depth] > event->start)
        depth++;
    if (depth < OVERVIEW_MAX_DEPTH) {
        stack->ends[depth] = event->start + event->duration;
        stack->used = MAX(stack->used, depth + 1);
    }
    return (struct matched_view_call){event->function, event->site,     event->thread, (int8_t)depth, row,
                                      event->start,    event->duration, event->wait};
}

struct matched_view_call overview_stacks_enter(struct overview_stacks *stacks,
                                               const struct matched_event *event, int64_t row)
{
    return enter(stacks, event, row);
}

struct builder {
    struct overview public;
    struct overview_stacks *stacks;
    size_t counter_count;
    /* The shares of the bin in progress, hashed. A slot holds an index plus one, and is free if that is an
     * earlier bin's, so the table is never cleared. */
    size_t *slots, slot_mask, first_share;

    int64_t first_event, event_count, done;
    size_t first_bin, first_open; /* of the rank, and of its next leaf */
};

struct overview *overview_new(const uint8_t *layers, size_t functions, size_t counters)
{
    struct builder *builder = g_new0(struct builder, 1);
    builder->stacks = overview_stacks_new(layers, functions);
    builder->counter_count = counters;
    builder->slot_mask = 1023;
    builder->slots = g_new0(size_t, builder->slot_mask + 1);
    return &builder->public;
}

void overview_free(struct overview *overview)
{
    struct builder *builder = (struct builder *)overview;
    column_free(&overview->bins);
    column_free(&overview->shares);
    column_free(&overview->open_calls);
    column_free(&overview->counters);
    overview_stacks_free(builder->stacks);
    g_free(builder->slots);
    g_free(builder);
}

static struct matched_view_bin *bin_at(const struct builder *builder, int64_t index)
{
    return COLUMN_ROWS(&builder->public.bins, struct matched_view_bin) + builder->first_bin + index;
}

static struct matched_view_share *share_at(const struct builder *builder, size_t index)
{
    return COLUMN_ROWS(&builder->public.shares, struct matched_view_share) + index;
}

static struct matched_view_call *open_call_at(const struct builder *builder, size_t index)
{
    return COLUMN_ROWS(&builder->public.open_calls, struct matched_view_call) + index;
}

static double *counters_at(const struct builder *builder, int64_t bin)
{
    return COLUMN_ROWS(&builder->public.counters, double) +
           (builder->first_bin + bin) * builder->counter_count;
}

static size_t share_count(const struct builder *builder)
{
    return COLUMN_COUNT(&builder->public.shares, struct matched_view_share);
}

static size_t open_count(const struct builder *builder)
{
    return COLUMN_COUNT(&builder->public.open_calls, struct matched_view_call);
}

static inline size_t *slot_of(const struct builder *builder, int32_t function, int32_t site, int32_t thread,
                              int depth)
{
    uint32_t key = (uint32_t)(site ^ function * 1024) + ((uint32_t)thread * 37 + (uint32_t)depth) * 0x10001U;
    for (size_t hash = key * UINT64_C(0x9e3779b97f4a7c15) >> 32;; hash++) {
        size_t *slot = &builder->slots[hash & builder->slot_mask];
        if (*slot <= builder->first_share)
            return slot;
        const struct matched_view_share *other = share_at(builder, *slot - 1);
        if (other->site == site && other->function == function && other->thread == thread &&
            other->depth == depth)
            return slot;
    }
}

G_GNUC_NO_INLINE static void grow_slots(struct builder *builder)
{
    builder->slot_mask = builder->slot_mask * 2 + 1;
    g_free(builder->slots);
    builder->slots = g_new0(size_t, builder->slot_mask + 1);
    for (size_t i = builder->first_share; i < share_count(builder); i++) {
        const struct matched_view_share *share = share_at(builder, i);
        *slot_of(builder, share->function, share->site, share->thread, share->depth) = i + 1;
    }
}

__attribute__((always_inline)) static inline void add_share(struct builder *builder,
                                                            struct matched_view_share share)
{
    size_t *slot = slot_of(builder, share.function, share.site, share.thread, share.depth);
    if (*slot > builder->first_share) {
        struct matched_view_share *sum = share_at(builder, *slot - 1);
        sum->count += share.count;
        sum->time += share.time;
        sum->wait += share.wait;
        return;
    }
    *COLUMN_ADD(&builder->public.shares, struct matched_view_share) = share;
    *slot = share_count(builder);
    if (*slot - builder->first_share > builder->slot_mask / 4)
        grow_slots(builder);
}

static void close_shares(struct builder *builder, struct matched_view_bin *bin)
{
    bin->first_share = (int64_t)builder->first_share;
    bin->share_count = (int32_t)(share_count(builder) - builder->first_share);
    builder->first_share = share_count(builder);
}

__attribute__((always_inline)) static inline void
add_call(struct builder *builder, int64_t start, int64_t end, struct matched_view_call call, int count)
{
    struct matched_view_share share = overview_clip(&call, start, end);
    share.count = count;
    add_share(builder, share);
    if (G_UNLIKELY(call.start + call.duration > end) && call.depth < OVERVIEW_MAX_DEPTH)
        *COLUMN_ADD(&builder->public.open_calls, struct matched_view_call) = call;
}

static int64_t end_of_rank(const struct builder *builder, const struct matched_event *events, int64_t count)
{
    int64_t end = events->start;
    for (int64_t i = 0; i < count; i++)
        end = MAX(end, events[i].start + events[i].duration);
    for (size_t i = builder->first_open; i < open_count(builder); i++)
        end = MAX(end, open_call_at(builder, i)->start + open_call_at(builder, i)->duration);
    return end;
}

void overview_add_leaf(struct overview *overview, const struct matched_event *events)
{
    struct builder *builder = (struct builder *)overview;
    int64_t left = builder->event_count - builder->done, count = MIN(left, OVERVIEW_LEAF),
            row = builder->first_event + builder->done;
    int64_t start = events->start,
            end = left > count ? events[count].start : end_of_rank(builder, events, count);
    struct matched_view_bin *bin = bin_at(builder, builder->done / OVERVIEW_LEAF);
    *bin = (struct matched_view_bin){.start = start,
                                     .end = end,
                                     .first_open = (int64_t)builder->first_open,
                                     .open_count = (int32_t)(open_count(builder) - builder->first_open),
                                     .earliest_send = start,
                                     .latest_arrival = start};
    builder->first_open = open_count(builder);
    builder->done += count;
    overview_stacks_clear(builder->stacks);
    for (int32_t i = 0; i < bin->open_count; i++) {
        overview_stacks_reopen(builder->stacks, open_call_at(builder, bin->first_open + i));
        add_call(builder, start, end, *open_call_at(builder, bin->first_open + i), 0);
    }
    for (int64_t i = 0; i < count; i++)
        add_call(builder, start, end, enter(builder->stacks, &events[i], row + i), 1);
    close_shares(builder, bin);
}

static void append_zeros(struct column *column, size_t size)
{
    memset(column_extend(column, size), 0, size);
}

void overview_begin_rank(struct overview *overview, int64_t first_event, int64_t event_count)
{
    struct builder *builder = (struct builder *)overview;
    builder->first_event = first_event;
    builder->event_count = event_count;
    builder->done = 0;
    builder->first_bin = COLUMN_COUNT(&overview->bins, struct matched_view_bin);
    builder->first_open = open_count(builder);
    size_t bins = (size_t)overview_bin_count(event_count);
    append_zeros(&overview->bins, bins * sizeof(struct matched_view_bin));
    append_zeros(&overview->counters, bins * builder->counter_count * sizeof(double));
}

/* -1 for an event of another rank. */
static int64_t leaf_of(const struct builder *builder, int64_t event)
{
    event -= builder->first_event;
    return event >= 0 && event < builder->event_count ? event / OVERVIEW_LEAF : -1;
}

void overview_add_sent(struct overview *overview, int64_t event, int64_t arrival)
{
    struct builder *builder = (struct builder *)overview;
    int64_t leaf = leaf_of(builder, event);
    if (leaf >= 0 && arrival > bin_at(builder, leaf)->latest_arrival)
        bin_at(builder, leaf)->latest_arrival = arrival;
}

void overview_add_received(struct overview *overview, int64_t event, int64_t send)
{
    struct builder *builder = (struct builder *)overview;
    int64_t leaf = leaf_of(builder, event);
    if (leaf >= 0 && send < bin_at(builder, leaf)->earliest_send)
        bin_at(builder, leaf)->earliest_send = send;
}

void overview_add_counter(struct overview *overview, const struct matched_counter_value *value)
{
    struct builder *builder = (struct builder *)overview;
    int64_t leaf = leaf_of(builder, value->event);
    if (leaf >= 0 && (size_t)value->counter < builder->counter_count)
        counters_at(builder, leaf)[value->counter] += (double)value->before + (double)value->inside;
}

static void merge_bins(struct builder *builder, int64_t index, int64_t first, int64_t last)
{
    struct matched_view_bin *bin = bin_at(builder, index);
    *bin = *bin_at(builder, first);
    /* A copy, so that the open calls of a level are read in one piece. */
    for (int32_t i = 0; i < bin->open_count; i++) {
        struct matched_view_call call = *open_call_at(builder, bin->first_open + i);
        *COLUMN_ADD(&builder->public.open_calls, struct matched_view_call) = call;
    }
    bin->first_open = (int64_t)open_count(builder) - bin->open_count;
    for (int64_t below = first; below < last; below++) {
        const struct matched_view_bin *child = bin_at(builder, below);
        bin->end = child->end;
        bin->earliest_send = MIN(bin->earliest_send, child->earliest_send);
        bin->latest_arrival = MAX(bin->latest_arrival, child->latest_arrival);
        for (int32_t i = 0; i < child->share_count; i++)
            add_share(builder, *share_at(builder, child->first_share + i));
        for (size_t i = 0; i < builder->counter_count; i++)
            counters_at(builder, index)[i] += counters_at(builder, below)[i];
    }
    close_shares(builder, bin);
}

void overview_end_rank(struct overview *overview)
{
    struct builder *builder = (struct builder *)overview;
    struct overview_shape shape = overview_shape(builder->event_count);
    for (int level = 1; level < shape.levels; level++)
        for (int64_t index = shape.first[level], child = shape.first[level - 1]; child < shape.first[level];
             index++, child += OVERVIEW_FAN)
            merge_bins(builder, index, child, MIN(child + OVERVIEW_FAN, shape.first[level]));
}
