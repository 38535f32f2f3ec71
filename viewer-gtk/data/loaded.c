#include "viewer-gtk/data/loaded.h"

#include <string.h>

#include "analyses/support/tool.h"
#include "viewer-gtk/data/rebuild.h"
#include "viewer-gtk/data/walk.h"

/* Deeper events share the last lane. The tracer's own time lies on the MPI lane. */
static struct lane lane_for(const struct store *store, int32_t thread, int32_t function, int depth)
{
    static const int most_depth[OVERVIEW_LAYERS] = {[OVERVIEW_USER] = 11,
                                                    [OVERVIEW_OPENMP] = 5,
                                                    [OVERVIEW_MPI] = 1,
                                                    [OVERVIEW_TRANSPORT] = 2,
                                                    [OVERVIEW_GPU] = 3};
    enum overview_layer layer = store->functions[function].layer;
    return (struct lane){thread, layer == OVERVIEW_TRACER ? OVERVIEW_MPI : layer,
                         CLAMP(depth, 0, most_depth[layer]), NULL};
}

static int compare_lanes(const void *first, const void *second)
{
    const struct lane *a = first, *b = second;
    if (a->thread != b->thread)
        return a->thread < b->thread ? -1 : 1;
    return a->layer != b->layer ? (int)a->layer - (int)b->layer : a->depth - b->depth;
}

static int find_lane(const struct track *track, struct lane key)
{
    const struct lane *lane = bsearch(&key, track->lanes, track->lane_count, sizeof key, compare_lanes);
    return lane ? (int)(lane - track->lanes) : -1;
}

int loaded_lane(const struct loaded *loaded, const struct track *track, int32_t thread, int32_t function,
                int depth)
{
    return find_lane(track, lane_for(loaded->store, thread, function, depth));
}

int track_mpi_lane(const struct track *track, int32_t thread)
{
    int lane = find_lane(track, (struct lane){.thread = thread, .layer = OVERVIEW_MPI});
    return lane >= 0 ? lane : find_lane(track, (struct lane){.layer = OVERVIEW_MPI});
}

const struct track *loaded_track(const struct loaded *loaded, int32_t rank)
{
    return rank < 0 || loaded->track_of_rank[rank] < 0 ? NULL : &loaded->tracks[loaded->track_of_rank[rank]];
}

/* The top of the pyramid names every thread, layer and depth of the rank. */
static void find_lanes(struct loaded *loaded, struct track *track)
{
    const struct scope scope = {.loaded = loaded};
    g_auto(Walker) walker = walker_new(loaded, track);
    GArray *lanes = g_array_new(false, false, sizeof(struct lane));
    g_array_append_vals(lanes, &(struct lane){.layer = OVERVIEW_MPI}, 1);
    struct bin top = walker_top(&walker);
    for (int32_t i = 0; i < top.row.share_count; i++) {
        const struct matched_view_share *share = cursor_row(&walker.shares, top.row.first_share + i);
        struct lane lane = lane_for(loaded->store, share->thread, share->function, share->depth);
        if (scope_shows(&scope, share->function))
            g_array_append_val(lanes, lane);
    }
    g_array_sort(lanes, compare_lanes);
    gsize count;
    track->lanes = g_array_steal(lanes, &count);
    g_array_unref(lanes);
    for (gsize i = 0; i < count; i++)
        if (i == 0 || compare_lanes(&track->lanes[i], &track->lanes[track->lane_count - 1]) != 0)
            track->lanes[track->lane_count++] = track->lanes[i];
}

static void name_device(void *context, const void *row, int64_t index G_GNUC_UNUSED)
{
    const struct loaded *loaded = context;
    const struct matched_device_lane *queue = row;
    const struct track *track = loaded_track(loaded, queue->rank);
    int lane = track ? find_lane(track, (struct lane){.thread = queue->thread, .layer = OVERVIEW_GPU}) : -1;
    if (lane >= 0)
        track->lanes[lane].device = loaded->store->functions[queue->function].name;
}

static int compare_tracks(const void *first, const void *second)
{
    const struct track *a = first, *b = second;
    return a->row->node != b->row->node ? a->row->node - b->row->node : a->rank - b->rank;
}

static void list_tracks(struct loaded *loaded)
{
    const struct store *store = loaded->store;
    g_autofree uint8_t *paces = choice_resolve(loaded->choice, store);
    GArray *tracks = g_array_new(false, false, sizeof(struct track));
    for (int32_t rank = 0; rank < store->rank_count; rank++) {
        if (paces[rank] == PACE_LEFT_OUT)
            continue;
        struct track track = {.rank = rank,
                              .pace = paces[rank],
                              .row = &store->ranks[rank],
                              .first_bin = store->first_bins ? store->first_bins[rank] : 0,
                              .shape = overview_shape(store->ranks[rank].event_count)};
        g_array_append_val(tracks, track);
    }
    g_array_sort(tracks, compare_tracks);
    loaded->track_count = (int)tracks->len;
    loaded->tracks = (struct track *)g_array_free(tracks, false);
    loaded->track_of_rank =
        memset(g_new(int32_t, store->rank_count), -1, store->rank_count * sizeof(int32_t));
    for (int i = 0; i < loaded->track_count; i++)
        loaded->track_of_rank[loaded->tracks[i].rank] = i;
}

static int64_t time_at_percent(const struct store *store, double percent)
{
    return (int64_t)((double)MAX(store->summary->end_time, 1) * percent / 100);
}

/* An extract holds only a part of the run that its summary describes. */
static void narrow_to_events(struct loaded *loaded)
{
    int64_t begin = INT64_MAX, end = INT64_MIN;
    for (int i = 0; i < loaded->track_count; i++) {
        g_auto(Walker) walker = walker_new(loaded, &loaded->tracks[i]);
        struct bin top = walker_top(&walker);
        begin = top.level < 0 ? begin : MIN(begin, top.row.start);
        end = top.level < 0 ? end : MAX(end, top.row.end);
    }
    if (MAX(begin, loaded->begin) < MIN(end, loaded->end)) {
        loaded->begin = MAX(begin, loaded->begin);
        loaded->end = MIN(end, loaded->end);
    }
}

static bool has_tracks(const struct loaded *loaded, GError **error)
{
    const struct store *store = loaded->store;
    if (store->counts[MATCHED_EVENT] == 0)
        return tool_fail(error,
                         "%s: it holds no events, as after a statistics-only run; ctt prints its statistics",
                         store->path);
    return loaded->track_count > 0 || tool_fail(error, "%s: no rank is chosen", store->path);
}

struct loaded *loaded_new(struct store *store, const struct choice *choice, GCancellable *cancel,
                          GError **error)
{
    g_autoptr(Loaded) loaded = g_atomic_rc_box_new0(struct loaded);
    loaded->store = store_ref(store);
    loaded->choice = choice_copy(choice);
    loaded->begin = time_at_percent(store, choice->first_percent);
    loaded->end = MAX(time_at_percent(store, choice->last_percent), loaded->begin + 1);
    list_tracks(loaded);
    if (!has_tracks(loaded, error))
        return NULL;
    if (store->counts[MATCHED_ARRIVAL] == 0)
        rebuild_arrivals(loaded, cancel);
    for (int i = 0; i < loaded->track_count && !g_cancellable_is_cancelled(cancel); i++) {
        if (!store->first_bins || store->counts[MATCHED_VIEW_SHARE] == 0)
            rebuild_pyramid(loaded, &loaded->tracks[i], cancel);
        if (!g_cancellable_is_cancelled(cancel))
            find_lanes(loaded, &loaded->tracks[i]);
    }
    if (g_cancellable_set_error_if_cancelled(cancel, error))
        return NULL;
    store_scan_all(store, MATCHED_DEVICE_LANE, name_device, loaded, NULL);
    if (*store->summary->extract)
        narrow_to_events(loaded);
    return store_check(store, error) ? g_steal_pointer(&loaded) : NULL;
}

struct loaded *loaded_ref(struct loaded *loaded)
{
    return g_atomic_rc_box_acquire(loaded);
}

static void clear_loaded(gpointer data)
{
    struct loaded *loaded = data;
    for (int i = 0; i < loaded->track_count; i++)
        g_free(loaded->tracks[i].lanes);
    g_free(loaded->tracks);
    g_free(loaded->track_of_rank);
    g_clear_pointer(&loaded->pyramid, overview_free);
    if (loaded->arrivals)
        column_free(loaded->arrivals);
    g_free(loaded->arrivals);
    choice_free(loaded->choice);
    store_unref(loaded->store);
}

void loaded_unref(struct loaded *loaded)
{
    g_atomic_rc_box_release_full(loaded, clear_loaded);
}

bool loaded_parse_time(const struct loaded *loaded, const char *text, int64_t *time, GError **error)
{
    char *end;
    double value = g_ascii_strtod(text, &end);
    g_autofree char *unit = g_strstrip(g_strdup(end));
    if (end != text && strcmp(unit, "%") == 0 && value >= 0 && value <= 100)
        value = (double)time_at_percent(loaded->store, value);
    else if (!text_parse_duration(text, &value, error))
        return false;
    *time = (int64_t)(MIN(value, 0x1p61) + 0.5);
    return true;
}
