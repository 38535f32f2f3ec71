#include "viewer-gtk/draw/band_plots.h"

#define MOST_COUNTED_THREADS 4096 /* further ones share their last readings with these */

static void add_rate(struct scene_lane *lane, double left, double right, double change,
                     double columns_per_second)
{
    int width = lane->fold.width;
    if (right < 0 || left >= width)
        return;
    if (right - left < 1e-6)
        right = left + 1e-6;
    for (int column = (int)MAX(left, 0); column < MIN(right, width); column++)
        lane->rates[column] += (float)(change * (MIN(column + 1, right) - MAX(column, left)) /
                                       (right - left) * columns_per_second);
}

void plot_bin_counters(struct filler *filler, const struct bin *bin)
{
    const struct loaded *loaded = filler->scope.loaded;
    const struct track *track = filler->track;
    g_auto(Cursor) changes = cursor_new(loaded->store, MATCHED_VIEW_COUNTER, MATCHED_ALL_COLUMNS,
                                        loaded->pyramid ? &loaded->pyramid->counters : NULL);
    int64_t first = (track->first_bin + track->shape.first[bin->level] + bin->index) *
                    (int64_t)loaded->store->counts[MATCHED_COUNTER];
    for (int i = 0; i < filler->scene->layout.counters; i++)
        add_rate(&filler->band->lanes[track->lane_count + i], column_of(filler, bin->row.start),
                 column_of(filler, bin->row.end), *(const double *)cursor_row(&changes, first + i),
                 filler->scale * 1e9);
}

/* A reading's `before` is spread over the time since the previous event that was read on its thread. */
void plot_leaf_counters(struct filler *filler, struct walker *walker, const struct bin *leaf)
{
    struct store *store = filler->scope.loaded->store;
    struct rows events = walker_events(walker, leaf);
    struct rows rows =
        store_find(store, MATCHED_COUNTER_VALUE, MATCHED_COLUMN(COUNTER_VALUE, counter_value, event),
                   (struct rows){events.first, MIN(events.last + 1, track_events(filler->track).last)});
    g_auto(Cursor) values = cursor_new(store, MATCHED_COUNTER_VALUE, MATCHED_ALL_COLUMNS, NULL);
    guint threads = CLAMP(filler->track->row->threads, 1, MOST_COUNTED_THREADS);
    g_autofree int64_t *read = g_new(int64_t, threads); /* when each was last */
    for (guint i = 0; i < threads; i++)
        read[i] = leaf->row.start;
    for (int64_t last_event = -1, since = 0; rows.first < rows.last; rows.first++) {
        const struct matched_counter_value *value = cursor_row(&values, rows.first);
        const struct matched_event *event = cursor_row(&walker->events, value->event);
        if (value->event != last_event) {
            since = MIN(read[(guint)event->thread % threads], event->start);
            read[(guint)event->thread % threads] = event->start + event->duration;
            last_event = value->event;
        }
        if (value->counter < 0 || value->counter >= filler->scene->layout.counters)
            continue;
        /* The time before a leaf's first event lies in the leaf before. */
        struct scene_lane *lane = &filler->band->lanes[filler->track->lane_count + value->counter];
        if (value->event != events.first)
            add_rate(lane, column_of(filler, since), column_of(filler, event->start), (double)value->before,
                     filler->scale * 1e9);
        if (value->event != events.last)
            add_rate(lane, column_of(filler, event->start), column_of(filler, event->start + event->duration),
                     (double)value->inside, filler->scale * 1e9);
    }
}

static struct matched_critical_segment segment_at(struct cursor *segments, int64_t row)
{
    return *(const struct matched_critical_segment *)cursor_row(segments, row);
}

/* The share of the time that a run of segments covers, up to the start of its last. */
static double density_of(struct cursor *segments, struct rows run)
{
    double time = 0;
    for (int64_t row = run.first; row < run.last - 1; row++)
        time += (double)(segment_at(segments, row).end - segment_at(segments, row).start);
    return time /
           (double)MAX(segment_at(segments, run.last - 1).start - segment_at(segments, run.first).start, 1);
}

/* Of far more segments than columns, runs of a few are sampled, and each stands for the time up to the next.
 */
void plot_critical_path(const struct filler *filler)
{
    struct store *store = filler->scope.loaded->store;
    enum matched_table table = MATCHED_CRITICAL_SEGMENT;
    int32_t rank = filler->track->rank;
    struct rows rows = store_find(store, table, MATCHED_COLUMN(CRITICAL_SEGMENT, critical_segment, rank),
                                  (struct rows){rank, rank + 1});
    rows.first = store_search(store, table, MATCHED_COLUMN(CRITICAL_SEGMENT, critical_segment, end), NULL,
                              rows, filler->scope.from);
    rows.last = store_search(store, table, MATCHED_COLUMN(CRITICAL_SEGMENT, critical_segment, start), NULL,
                             rows, filler->scope.to);
    struct fold fold = {.width = (int)filler->scene->layout.lanes.width};
    g_auto(Cursor) segments = cursor_new(store, table, MATCHED_ALL_COLUMNS, NULL);
    int64_t stride = (rows.last - rows.first) / (16L * fold.width) > 0 ? (rows.last - rows.first) / 128 : 1;
    for (int64_t row = rows.first; row < rows.last; row += stride) {
        struct matched_critical_segment segment = segment_at(&segments, row);
        double density = 1;
        if (stride > 1) {
            density = density_of(&segments, (struct rows){row, MIN(row + MIN(stride, 16), rows.last)});
            segment.end = segment_at(&segments, MIN(row + stride, rows.last - 1)).start;
        }
        fold_add(&fold, 0, false, column_of(filler, segment.start), column_of(filler, segment.end), density);
    }
    filler->band->critical = fold.shares[0][0];
}
