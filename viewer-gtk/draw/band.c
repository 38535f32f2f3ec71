#include "viewer-gtk/draw/band.h"

#include <math.h>

#include "viewer-gtk/draw/band_plots.h"

#define FOLD_PIXELS 3.0     /* a narrower call or bin is folded */
#define PIXELS_PER_SLIVER 4 /* a lane with more narrow calls than that is crowded */
#define STRIP_TRACKS 8
#define STRIP_ROWS 16384   /* that are read for each of those */
#define HURRIED_ROWS 60000 /* for all the ranks in sight, once patience is spent */

static struct scene_lane *find_lane(const struct filler *filler, int32_t thread, int32_t function, int depth)
{
    if (!scope_shows(&filler->scope, function))
        return NULL;
    int lane = loaded_lane(filler->scope.loaded, filler->track, thread, function, depth);
    return lane >= 0 && filler->band->lanes[lane].in_sight ? &filler->band->lanes[lane] : NULL;
}

/* NULL unless it is shown and in sight. */
static inline struct scene_lane *lane_of(struct filler *filler, int32_t thread, int32_t function,
                                         int8_t depth)
{
    struct place *place =
        &filler->places[((uint32_t)thread + (uint32_t)function * 67 + (uint8_t)depth * 29U) % KNOWN_PLACES];
    if (place->thread != thread || place->function != function || place->depth != (uint8_t)depth + 1)
        *place =
            (struct place){thread, function, (uint8_t)depth + 1, find_lane(filler, thread, function, depth)};
    return place->lane;
}

static struct fold *fold_of(struct filler *filler, int32_t thread, int32_t function, int8_t depth)
{
    if (!filler->band) {
        bool counts = thread == 0 && depth == 0 &&
                      filler->scope.loaded->store->functions[function].layer == OVERVIEW_MPI;
        return counts && scope_shows(&filler->scope, function) ? filler->strip : NULL;
    }
    struct scene_lane *lane = lane_of(filler, thread, function, depth);
    if (lane)
        lane->crowded = true;
    return lane ? &lane->fold : NULL;
}

static int64_t shown_wait(const struct filler *filler, int32_t function, int64_t wait, int64_t time)
{
    if (!view_shows(&filler->scene->view, TOGGLE_WAITS))
        return 0;
    return filler->scope.loaded->store->functions[function].is_wait ? time : MIN(MAX(wait, 0), time);
}

static struct box box_of(const struct filler *filler, const struct matched_view_call *call)
{
    double most = filler->scene->layout.lanes.width + 4;
    double left = column_of(filler, call->start), right = column_of(filler, call->start + call->duration);
    double waited =
        column_of(filler, call->start + shown_wait(filler, call->function, call->wait, call->duration));
    left = round(CLAMP(left, -4, most));
    return (struct box){call->function, (float)left, (float)round(CLAMP(waited, left, most)),
                        (float)round(CLAMP(right, left + 1, most + 1))};
}

/* A long call is seen in each bin that it crosses, and calls are first seen in the order of their rows. */
static bool add_wide_call(struct filler *filler, struct scene_lane *lane,
                          const struct matched_view_call *call)
{
    if ((double)call->duration * filler->scale < FOLD_PIXELS)
        return false;
    if (call->event > filler->last_boxed && call->start + call->duration > filler->scope.from &&
        lane->boxes->len < 2U * lane->fold.width) {
        struct box box = box_of(filler, call);
        g_array_append_val(lane->boxes, box);
    }
    filler->last_boxed = MAX(filler->last_boxed, call->event);
    return true;
}

static inline void fold_call(struct filler *filler, struct fold *fold, const struct bin *leaf,
                             const struct matched_view_call *call)
{
    int64_t start = MAX(call->start, leaf->row.start), end = MIN(call->start + call->duration, leaf->row.end);
    int64_t waited = call->start + shown_wait(filler, call->function, call->wait, call->duration);
    int paint = filler->scene->paints[call->function + 1];
    if (waited > start)
        fold_add(fold, paint, true, column_of(filler, start), column_of(filler, MIN(waited, end)),
                 filler->weight);
    fold_add(fold, paint, false, column_of(filler, MAX(waited, start)), column_of(filler, end),
             filler->weight);
}

static void add_call(struct visitor *visitor, const struct bin *leaf, const struct matched_view_call *call,
                     bool starts_here G_GNUC_UNUSED)
{
    struct filler *filler = (struct filler *)visitor;
    struct scene_lane *lane = lane_of(filler, call->thread, call->function, call->depth);
    if (!lane || add_wide_call(filler, lane, call))
        return;
    fold_call(filler, &lane->fold, leaf, call);
    lane->crowded = lane->crowded || (int)lane->slivers->len > lane->fold.width / PIXELS_PER_SLIVER;
    if (!lane->crowded) {
        struct box box = box_of(filler, call);
        g_array_append_val(lane->slivers, box);
    }
}

static void add_strip_call(struct visitor *visitor, const struct bin *leaf,
                           const struct matched_view_call *call, bool starts_here G_GNUC_UNUSED)
{
    struct filler *filler = (struct filler *)visitor;
    struct fold *fold = fold_of(filler, call->thread, call->function, call->depth);
    if (fold)
        fold_call(filler, fold, leaf, call);
}

static void add_open_calls(struct filler *filler, struct walker *walker, const struct bin *bin)
{
    for (int32_t i = 0; i < bin->row.open_count; i++) {
        const struct matched_view_call *call = cursor_row(&walker->open_calls, bin->row.first_open + i);
        struct scene_lane *lane = lane_of(filler, call->thread, call->function, call->depth);
        if (lane)
            add_wide_call(filler, lane, call);
    }
}

static void fold_bin(struct filler *filler, struct walker *walker, const struct bin *bin)
{
    double left = column_of(filler, bin->row.start), right = column_of(filler, bin->row.end);
    double weight = filler->weight / (double)MAX(bin->row.end - bin->row.start, 1);
    for (int32_t i = 0; i < bin->row.share_count; i++) {
        const struct matched_view_share *share = cursor_row(&walker->shares, bin->row.first_share + i);
        struct fold *fold = fold_of(filler, share->thread, share->function, share->depth);
        if (!fold)
            continue;
        int64_t wait = shown_wait(filler, share->function, share->wait, share->time);
        int paint = filler->scene->paints[share->function + 1];
        fold_add(fold, paint, false, left, right, (double)(share->time - wait) * weight);
        if (wait)
            fold_add(fold, paint, true, left, right, (double)wait * weight);
    }
}

static bool summarise(struct visitor *visitor, struct walker *walker, const struct bin *bin)
{
    struct filler *filler = (struct filler *)visitor;
    double pixels = (double)(bin->row.end - bin->row.start) * filler->scale;
    if (filler->pixels_per_row < filler->hurried_pixels_per_row && patience_is_spent(filler->scene->patience))
        filler->pixels_per_row = filler->hurried_pixels_per_row;
    /* To look inside a bin costs its events, or the shares of its children. */
    double cost = bin->level ? (double)OVERVIEW_FAN * bin->row.share_count : OVERVIEW_LEAF;
    bool narrow = bin_has_shares(bin) && pixels <= MAX(FOLD_PIXELS, cost * filler->pixels_per_row);
    if (narrow)
        fold_bin(filler, walker, bin);
    if (!filler->band)
        return narrow;
    if (narrow)
        add_open_calls(filler, walker, bin);
    filler->band->coarse = filler->band->coarse || (narrow && pixels > FOLD_PIXELS);
    if (filler->scene->layout.counters && narrow)
        plot_bin_counters(filler, bin);
    else if (filler->scene->layout.counters && bin->level == 0)
        plot_leaf_counters(filler, walker, bin);
    return narrow;
}

/* A bin is looked into only if it is wide enough to pay for its rows, which bounds the rows that are read.
 * Where all the events fit the budget, none need be left unread. */
static double pixels_per_row(int64_t events, double width, int64_t budget)
{
    return events <= budget ? 0 : width / (double)budget;
}

void band_open(const struct scene *scene, struct band *band)
{
    const struct track *track = &scene->view.loaded->tracks[band->track];
    const struct layout *layout = &scene->layout;
    band->links = g_array_new(false, false, sizeof(struct link));
    band->members = g_array_new(false, false, sizeof(struct member));
    band->lane_count = track->lane_count + layout->counters;
    band->lanes = g_new0(struct scene_lane, band->lane_count);
    struct area area = layout_lane(layout, &scene->view, band->track, 0);
    for (int i = 0; i < band->lane_count; area = layout_next_lane(layout, track, i++, area))
        band->lanes[i] = (struct scene_lane){
            .area = area,
            .in_sight = area.y + area.height > layout->lanes.y && area.y < layout->legend.y,
            .fold = {.width = (int)area.width},
            .boxes = g_array_new(false, false, sizeof(struct box)),
            .slivers = g_array_new(false, false, sizeof(struct box)),
            .rates = i < track->lane_count ? NULL : g_new0(float, (size_t)area.width)};
}

static void close_lane(const struct scene *scene, struct scene_lane *lane)
{
    if (lane->crowded && lane->fold.used)
        lane->folded = fold_finish(&lane->fold, palette_theme(scene->view.dark), (int)lane->area.height);
    else
        g_array_append_vals(lane->boxes, lane->slivers->data, lane->slivers->len);
    fold_clear(&lane->fold);
    g_clear_pointer(&lane->slivers, g_array_unref);
    for (int column = 0; lane->rates && column < lane->fold.width; column++)
        lane->peak = lane->rates[column] > lane->peak ? lane->rates[column] : lane->peak;
}

void band_fill_lanes(const struct scene *scene, struct band *band)
{
    const struct loaded *loaded = scene->view.loaded;
    const struct track *track = &loaded->tracks[band->track];
    struct scope scope = view_scope(&scene->view);
    struct filler filler = {.visitor = {scope.from, scope.to, summarise, add_call},
                            .scene = scene,
                            .scope = scope,
                            .track = track,
                            .band = band,
                            .scale = scene->layout.pixels_per_nanosecond,
                            .weight = 1,
                            .last_boxed = -1};
    g_auto(Walker) walker = walker_new(loaded, track);
    int64_t events = walker_count_events(&walker, scope.from, scope.to);
    filler.hurried_pixels_per_row =
        pixels_per_row(events, scene->layout.lanes.width, HURRIED_ROWS / scene->band_count + 1);
    walker.events.columns &= ~MATCHED_COLUMN(EVENT, event, site);
    walker.events.streams = !store_can_cache(loaded->store, MATCHED_EVENT, events * scene->band_count);
    walker_walk(&walker, &filler.visitor);
    for (int i = 0; i < band->lane_count; i++)
        close_lane(scene, &band->lanes[i]);
    if (view_shows(&scene->view, TOGGLE_CRITICAL_PATH))
        plot_critical_path(&filler);
}

void band_clear(struct band *band)
{
    for (int i = 0; i < band->lane_count; i++) {
        g_clear_pointer(&band->lanes[i].folded, cairo_surface_destroy);
        g_array_unref(band->lanes[i].boxes);
        g_free(band->lanes[i].rates);
    }
    g_free(band->lanes);
    g_free(band->critical);
    g_array_unref(band->links);
    g_array_unref(band->members);
}

cairo_surface_t *band_overview_strip(const struct scene *scene)
{
    struct loaded *loaded = scene->view.loaded;
    struct area area = scene->layout.strip;
    struct fold fold = {.width = (int)area.width};
    int count = MIN(loaded->track_count, STRIP_TRACKS);
    struct scope scope = view_scope(&scene->view);
    scope.from = loaded->begin;
    scope.to = loaded->end;
    for (int i = 0; i < count; i++) {
        struct filler filler = {.visitor = {scope.from, scope.to, summarise, add_strip_call},
                                .scene = scene,
                                .scope = scope,
                                .strip = &fold,
                                .scale = area.width / (double)(scope.to - scope.from),
                                .weight = 1.0 / count};
        g_auto(Walker) walker = walker_new(loaded, &loaded->tracks[(int64_t)i * loaded->track_count / count]);
        filler.pixels_per_row =
            pixels_per_row(walker_count_events(&walker, scope.from, scope.to), area.width, STRIP_ROWS);
        walker_walk(&walker, &filler.visitor);
    }
    return fold_finish(&fold, palette_theme(scene->view.dark), (int)area.height);
}
