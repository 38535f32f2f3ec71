#include "pmat/threads.h"

#include "analyses/support/sort.h"

static void renumber(uint32_t *event, const uint32_t *numbers)
{
    if (*event != TRACE_NONE)
        *event = numbers[*event];
}

/* For the lists whose rows begin with their event. */
static void renumber_details(struct trace *trace, const struct decoded_rank *decoded, enum rank_list list,
                             size_t size, const uint32_t *numbers)
{
    struct column rows = {.data = trace->lists[list].data + decoded->firsts[list],
                          .size = trace->lists[list].size - decoded->firsts[list]};
    for (size_t offset = 0; offset < rows.size; offset += size)
        renumber((uint32_t *)(rows.data + offset), numbers);
    sort_by_field(&rows, size, 0, sizeof(uint32_t));
}

static void renumber_events(struct trace *trace, const struct decoded_rank *decoded, const uint32_t *numbers)
{
    for (int list = LIST_SENDS; list <= LIST_RECEIVES; list++) {
        struct end *ends = DECODED_ROWS(trace, decoded, list, struct end);
        for (uint32_t i = 0; i < DECODED_COUNT(trace, decoded, list, struct end); i++) {
            renumber(&ends[i].event, numbers);
            renumber(&ends[i].done, numbers);
        }
    }
    struct part *parts = DECODED_ROWS(trace, decoded, LIST_PARTS, struct part);
    for (uint32_t i = 0; i < DECODED_COUNT(trace, decoded, LIST_PARTS, struct part); i++) {
        renumber(&parts[i].event, numbers);
        renumber(&parts[i].done, numbers);
    }
    renumber_details(trace, decoded, LIST_POLLS, sizeof(struct poll), numbers);
    renumber_details(trace, decoded, LIST_READINGS, sizeof(struct reading), numbers);
    renumber_details(trace, decoded, LIST_VOLUMES, sizeof(struct volume), numbers);
    renumber_details(trace, decoded, LIST_EXTRAS, sizeof(struct extra), numbers);
}

/* Orders rows by a time and then by thread. Returns whether any moved. */
static bool order_rows(struct column *items, const char *rows, size_t size, size_t time_offset)
{
    bool moved = sort_items(items);
    COLUMN_EACH(struct sort_item, item, items)
        item->key = *(const int64_t *)(rows + item->index * size + time_offset);
    return sort_items(items) || moved;
}

static void merge_events(struct trace *trace, const struct decoded_rank *decoded)
{
    struct event *events = DECODED_ROWS(trace, decoded, LIST_EVENTS, struct event);
    uint32_t count = DECODED_COUNT(trace, decoded, LIST_EVENTS, struct event);
    struct column items = {0}, numbers = {0};
    column_reserve(&items, count * sizeof(struct sort_item));
    for (uint32_t i = 0; i < count; i++)
        *COLUMN_ADD(&items, struct sort_item) = (struct sort_item){events[i].thread, i};
    if (order_rows(&items, (const char *)events, sizeof *events, offsetof(struct event, start))) {
        sort_arrange(events, sizeof *events, &items);
        uint32_t *renumbered = column_reset(&numbers, count * sizeof *renumbered);
        for (uint32_t i = 0; i < count; i++)
            renumbered[COLUMN_ROWS(&items, struct sort_item)[i].index] = i;
        renumber_events(trace, decoded, renumbered);
    }
    column_free(&items);
    column_free(&numbers);
}

static void merge_operations(struct trace *trace, struct decoded_rank *decoded, enum rank_list list,
                             size_t size, size_t time_offset)
{
    struct column *moments = &decoded->moments[list], items = {0};
    column_reserve(&items, COLUMN_COUNT(moments, struct moment) * sizeof(struct sort_item));
    for (size_t i = 0; i < COLUMN_COUNT(moments, struct moment); i++)
        *COLUMN_ADD(&items, struct sort_item) =
            (struct sort_item){COLUMN_ROWS(moments, struct moment)[i].thread, i};
    if (order_rows(&items, moments->data, sizeof(struct moment), time_offset)) {
        sort_arrange(DECODED_ROWS(trace, decoded, list, char), size, &items);
        sort_arrange(moments->data, sizeof(struct moment), &items);
    }
    column_free(&items);
}

static void flag_overlaps(struct trace *trace, const struct decoded_rank *decoded, enum rank_list list)
{
    struct end *ends = DECODED_ROWS(trace, decoded, list, struct end);
    const struct moment *moments = COLUMN_ROWS(&decoded->moments[list], struct moment);
    struct map longest = {0}; /* on each channel, the call that has ended last, plus 1 */
    for (uint32_t i = 0; i < DECODED_COUNT(trace, decoded, list, struct end); i++) {
        if (ends[i].flags & (END_PEEK | END_CANCELLED))
            continue;
        struct map_entry *entry = map_entry_of(
            &longest, key_of_four((uint32_t)ends[i].peer, (uint32_t)ends[i].tag, ends[i].comm, 0));
        const struct moment *other = entry->value ? &moments[entry->value - 1] : NULL;
        if (other && other->thread != moments[i].thread && moments[i].start < other->end) {
            ends[i].flags |= END_AMBIGUOUS;
            ends[entry->value - 1].flags |= END_AMBIGUOUS;
        }
        if (!other || moments[i].end >= other->end)
            entry->value = i + 1;
    }
    map_clear(&longest);
}

/* Of calls that overlap, sends go by entry and receives by exit: no receive then ends before its send. */
void threads_merge(struct trace *trace, struct decoded_rank *decoded)
{
    merge_events(trace, decoded);
    merge_operations(trace, decoded, LIST_SENDS, sizeof(struct end), offsetof(struct moment, start));
    merge_operations(trace, decoded, LIST_RECEIVES, sizeof(struct end), offsetof(struct moment, end));
    merge_operations(trace, decoded, LIST_PARTS, sizeof(struct part), offsetof(struct moment, start));
    flag_overlaps(trace, decoded, LIST_SENDS);
    flag_overlaps(trace, decoded, LIST_RECEIVES);
}
