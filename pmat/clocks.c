#include "pmat/clocks.h"

#include "analyses/support/tally.h"

/* The earliest and latest anchors of all the ranks on a clock. */
struct extent {
    const struct trace_header *first, *last;
};

struct clocks clocks_new(const struct run *run)
{
    struct clocks clocks = {.of_rank = g_new(int32_t, run->size), .origin = INT64_MAX};
    struct tally extents = {0};
    for (int32_t rank = 0; rank < run->size; rank++) {
        const struct trace_header *header = &run->headers[rank];
        clocks.of_rank[rank] = -1;
        if (!run->paths[rank])
            continue;
        const char *host = header->flags & HEADER_ALIGNED ? "" : header->host;
        struct extent *extent = TALLY_ROW(&extents, hash_text(header->clock_id, host), struct extent);
        if (!extent->first || header->first_ticks < extent->first->first_ticks)
            extent->first = header;
        if (!extent->last || header->last_ticks > extent->last->last_ticks)
            extent->last = header;
        clocks.of_rank[rank] = (int32_t)(extent - COLUMN_ROWS(&extents.rows, struct extent));
        clocks.origin = MIN(clocks.origin, header->first_wall);
        clocks.precise |= (header->flags & HEADER_PRECISE_WALL) != 0;
    }
    clocks.lines = g_new(struct clock_line, COLUMN_COUNT(&extents.rows, struct extent));
    COLUMN_EACH(const struct extent, extent, &extents.rows) {
        const struct trace_header *first = extent->first, *last = extent->last;
        if (last->last_steady <= first->first_steady) /* the ranks disagree, so one of them decides */
            last = first;
        clocks.lines[clocks.count++] =
            (struct clock_line){first->first_ticks, first->first_wall - clocks.origin,
                                (double)(last->last_steady - first->first_steady) /
                                    (double)(last->last_ticks - first->first_ticks)};
    }
    tally_free(&extents);
    return clocks;
}

void clocks_free(struct clocks *clocks)
{
    g_free(clocks->of_rank);
    g_free(clocks->lines);
}

struct clock_line clocks_line(const struct clocks *clocks, const struct rank_reader *reader, uint64_t ticks)
{
    struct clock_line line = clocks->lines[clocks->of_rank[reader->header.rank]];
    size_t count = reader->counts[TABLE_ANCHOR];
    if (!(reader->header.flags & HEADER_PRECISE_WALL) || count < 2)
        return line;
    size_t low = 0, high = count - 2;
    while (low < high) {
        size_t middle = high - (high - low) / 2;
        if (reader->anchors[middle].ticks <= ticks)
            low = middle;
        else
            high = middle - 1;
    }
    const struct trace_anchor *from = &reader->anchors[low], *to = from + 1;
    if (to->ticks <= from->ticks || to->wall <= from->wall)
        return line;
    return (struct clock_line){from->ticks, from->wall - clocks->origin,
                               (double)(to->wall - from->wall) / (double)(to->ticks - from->ticks)};
}
