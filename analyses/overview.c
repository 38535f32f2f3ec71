#include "analyses/overview.h"

#include <string.h>

#define MAX_THREADS 4096 /* with stacks of their own; further threads share them */
#define SHORTCUTS 512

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

struct overview_reach *overview_add_reaches(struct column *reaches, int64_t event_count)
{
    size_t count = (size_t)overview_shape(event_count).first[1];
    struct overview_reach *leaves = column_extend(reaches, count * sizeof *leaves);
    for (size_t i = 0; i < count; i++)
        leaves[i] = (struct overview_reach){INT64_MAX, INT64_MIN};
    return leaves;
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

static inline guint stack_index(const struct overview_stacks *stacks, int32_t thread, int32_t function)
{
    return (uint32_t)thread % MAX_THREADS * OVERVIEW_LAYERS +
           ((size_t)function < stacks->functions ? stacks->layers[function] : 0);
}

static inline struct stack *stack_of(struct overview_stacks *stacks, int32_t thread, int32_t function)
{
    guint index = stack_index(stacks, thread, function);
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

/* The share of a place's outermost events in the leaf in progress. Most events need no more than this. */
struct shortcut {
    int32_t function, site, thread;
    uint32_t stack;
    size_t share; /* as in a slot */
};

struct builder {
    struct overview public;
    enum overview_extent extent;
    struct overview_stacks *stacks;
    size_t counter_count;
    /* The shares of the bin in progress, hashed. A slot holds an index plus one, and is free if that is an
     * earlier bin's, so the table need not be cleared for each. */
    size_t *slots, slot_mask, first_share;
    struct shortcut shortcuts[SHORTCUTS];

    int64_t first_event, event_count, done; /* of the rank */
    size_t first_bin, first_open;           /* of the rank, and of its next leaf */
};

struct overview *overview_new(enum overview_extent extent, const uint8_t *layers, size_t functions,
                              size_t counters)
{
    struct builder *builder = g_new0(struct builder, 1);
    builder->extent = extent;
    builder->stacks = overview_stacks_new(layers, functions);
    builder->counter_count = extent == OVERVIEW_PYRAMID ? counters : 0;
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

/* Returns its slot's value. */
static inline size_t add_share(struct builder *builder, struct matched_view_share share)
{
    size_t *slot = slot_of(builder, share.function, share.site, share.thread, share.depth);
    if (*slot > builder->first_share) {
        struct matched_view_share *sum = share_at(builder, *slot - 1);
        sum->count += share.count;
        sum->time += share.time;
        sum->wait += share.wait;
        return *slot;
    }
    *COLUMN_ADD(&builder->public.shares, struct matched_view_share) = share;
    *slot = share_count(builder);
    if (*slot - builder->first_share > builder->slot_mask / 4)
        grow_slots(builder);
    return share_count(builder);
}

static void close_shares(struct builder *builder, struct matched_view_bin *bin)
{
    bin->first_share = (int64_t)builder->first_share;
    bin->share_count = (int32_t)(share_count(builder) - builder->first_share);
    builder->first_share = share_count(builder);
}

/* Returns the slot's value of its share, or 0 in an index. */
static inline size_t add_call(struct builder *builder, const struct matched_view_bin *leaf,
                              struct matched_view_call call, int count)
{
    if (call.start + call.duration > leaf->end && call.depth < OVERVIEW_MAX_DEPTH)
        *COLUMN_ADD(&builder->public.open_calls, struct matched_view_call) = call;
    if (builder->extent == OVERVIEW_INDEX)
        return 0;
    struct matched_view_share share = overview_clip(&call, leaf->start, leaf->end);
    share.count = count;
    return add_share(builder, share);
}

/* False unless the event is outermost, lies within the leaf, and is not the first of its place. */
static inline bool take_shortcut(struct builder *builder, const struct shortcut *shortcut,
                                 const struct matched_view_bin *leaf, const struct matched_event *event)
{
    int64_t end = event->start + event->duration;
    if (shortcut->share <= builder->first_share || shortcut->site != event->site ||
        shortcut->thread != event->thread || shortcut->function != event->function || end > leaf->end)
        return false;
    int64_t *outermost = g_array_index(builder->stacks->stacks, struct stack, shortcut->stack).ends;
    if (*outermost > event->start || (uint64_t)event->wait > (uint64_t)event->duration ||
        event->duration < 0 || event->start < leaf->start)
        return false;
    *outermost = end;
    struct matched_view_share *share = share_at(builder, shortcut->share - 1);
    share->count++;
    share->time += event->duration;
    share->wait += event->wait;
    return true;
}

static void add_events(struct builder *builder, const struct matched_view_bin *leaf,
                       const struct matched_event *events, int64_t count)
{
    int64_t row = builder->first_event + builder->done;
    for (const struct matched_event *event = events; event < events + count; event++, row++) {
        struct shortcut *shortcut =
            &builder->shortcuts[((uint32_t)event->site + (uint32_t)event->thread * 7) % SHORTCUTS];
        if (take_shortcut(builder, shortcut, leaf, event))
            continue;
        struct matched_view_call call = enter(builder->stacks, event, row);
        size_t share = add_call(builder, leaf, call, 1);
        if (call.depth == 0)
            *shortcut = (struct shortcut){call.function, call.site, call.thread,
                                          stack_index(builder->stacks, call.thread, call.function), share};
    }
}

static int64_t latest_end(const struct matched_event *events, int64_t count)
{
    int64_t end = events->start;
    for (int64_t i = 0; i < count; i++)
        end = MAX(end, events[i].start + events[i].duration);
    return end;
}

static int64_t end_of_rank(const struct builder *builder, const struct matched_event *events, int64_t count)
{
    int64_t end = latest_end(events, count);
    for (size_t i = builder->first_open; i < open_count(builder); i++)
        end = MAX(end, open_call_at(builder, i)->start + open_call_at(builder, i)->duration);
    return end;
}

void overview_add_leaf(struct overview *overview, const struct matched_event *events,
                       struct overview_reach reach)
{
    struct builder *builder = (struct builder *)overview;
    int64_t left = builder->event_count - builder->done, count = MIN(left, OVERVIEW_LEAF);
    struct matched_view_bin *leaf = bin_at(builder, builder->done / OVERVIEW_LEAF);
    *leaf = (struct matched_view_bin){.start = events->start,
                                      .end = left > count ? events[count].start
                                                          : end_of_rank(builder, events, count),
                                      .first_open = (int64_t)builder->first_open,
                                      .open_count = (int32_t)(open_count(builder) - builder->first_open),
                                      .earliest_send = MIN(reach.earliest_send, events->start),
                                      .latest_arrival = MAX(reach.latest_arrival, events->start)};
    builder->first_open = open_count(builder);
    overview_stacks_clear(builder->stacks);
    for (int32_t i = 0; i < leaf->open_count; i++) {
        overview_stacks_reopen(builder->stacks, open_call_at(builder, leaf->first_open + i));
        add_call(builder, leaf, *open_call_at(builder, leaf->first_open + i), 0);
    }
    /* An index needs the events only for those that stay open. */
    if (builder->extent == OVERVIEW_PYRAMID || latest_end(events, count) > leaf->end)
        add_events(builder, leaf, events, count);
    builder->done += count;
    close_shares(builder, leaf);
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

void overview_add_counter(struct overview *overview, const struct matched_counter_value *value)
{
    struct builder *builder = (struct builder *)overview;
    int64_t event = value->event - builder->first_event;
    if (event >= 0 && event < builder->event_count && (size_t)value->counter < builder->counter_count)
        counters_at(builder, event / OVERVIEW_LEAF)[value->counter] +=
            (double)value->before + (double)value->inside;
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

/* Of the leaves, once they have been merged. */
static void drop_long_shares(struct builder *builder, struct overview_shape shape)
{
    size_t kept = (size_t)bin_at(builder, 0)->first_share;
    for (int64_t index = 0; index < shape.first[shape.levels]; index++) {
        struct matched_view_bin *bin = bin_at(builder, index);
        if (index < shape.first[1] && bin->share_count > OVERVIEW_MOST_LEAF_SHARES)
            bin->share_count = 0;
        if (kept != (size_t)bin->first_share)
            memmove(share_at(builder, kept), share_at(builder, bin->first_share),
                    bin->share_count * sizeof(struct matched_view_share));
        bin->first_share = (int64_t)kept;
        kept += bin->share_count;
    }
    if (kept == builder->first_share)
        return;
    builder->first_share = kept;
    builder->public.shares.size = kept * sizeof(struct matched_view_share);
    memset(builder->slots, 0, (builder->slot_mask + 1) * sizeof *builder->slots);
    memset(builder->shortcuts, 0, sizeof builder->shortcuts);
}

void overview_end_rank(struct overview *overview)
{
    struct builder *builder = (struct builder *)overview;
    struct overview_shape shape = overview_shape(builder->event_count);
    for (int level = 1; level < shape.levels; level++)
        for (int64_t index = shape.first[level], child = shape.first[level - 1]; child < shape.first[level];
             index++, child += OVERVIEW_FAN)
            merge_bins(builder, index, child, MIN(child + OVERVIEW_FAN, shape.first[level]));
    if (shape.levels > 1)
        drop_long_shares(builder, shape);
}
