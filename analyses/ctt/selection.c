#include "analyses/ctt/selection.h"

#include "analyses/ctt/scan.h"
#include "analyses/support/text.h"
#include "collect/format/names.h"

static int rank_of(const char *path, const char *mask)
{
    g_autofree char *name = g_path_get_basename(path);
    int rank = 0;
    names_parse(name, mask, &rank);
    return rank;
}

static bool has_rank(GArray *ranks, int32_t rank)
{
    return g_array_binary_search(ranks, &rank, compare_int32, NULL);
}

static void keep_ranks(struct run *run, GArray *ranks)
{
    for (int32_t rank = 0; rank < run->size; rank++)
        if (!has_rank(ranks, rank))
            g_clear_pointer(&run->paths[rank], g_free);
}

/* Names those of the ranks, or of all if NULL, that have no file. Having none of them is an error. */
static bool check_present(const struct run *run, const GArray *ranks, GError **error)
{
    g_autoptr(GArray) absent = g_array_new(FALSE, FALSE, sizeof(int32_t));
    size_t count = ranks ? ranks->len : (size_t)run->size;
    for (size_t i = 0; i < count; i++) {
        int32_t rank = ranks ? g_array_index(ranks, int32_t, i) : (int32_t)i;
        if (rank >= run->size || !run->paths[rank])
            g_array_append_val(absent, rank);
    }
    struct text problem = text_format("this run of %d ranks has no file for %s", run->size,
                                      text_named_ranks((const int32_t *)absent->data, absent->len).text);
    if (absent->len && absent->len < count)
        tool_note(problem.text);
    return absent->len < count || tool_fail(error, "%s", problem.text);
}

static struct run *find_listed(const GPtrArray *paths, const char *mask, int which, const char *list,
                               GError **error)
{
    g_autoptr(GArray) named = g_array_new(FALSE, FALSE, sizeof(int32_t));
    for (size_t i = 0; i < paths->len; i++)
        g_array_append_vals(named, &(int32_t){rank_of(paths->pdata[i], mask)}, 1);
    g_array_sort(named, compare_int32);
    const int32_t *sorted = (const int32_t *)named->data;
    bool several_runs = false;
    for (size_t i = 1; i < named->len; i++)
        several_runs |= sorted[i] == sorted[i - 1];
    g_autoptr(GArray) ranks = text_parse_ranks(list, sorted[named->len - 1] + 1, error);
    if (!ranks) {
        g_prefix_error(error, "-r takes ranks, fs or all: ");
        return NULL;
    }
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    for (size_t i = 0; i < paths->len; i++) {
        int rank = rank_of(paths->pdata[i], mask);
        if (has_rank(ranks, rank) || (several_runs && rank == sorted[0]))
            g_ptr_array_add(chosen, paths->pdata[i]);
    }
    if (chosen->len == 0) {
        tool_error_set(error, "-r: there is no file for %s", text_printable(list).text);
        return NULL;
    }
    g_autoptr(Run) run = run_from_paths(chosen, which, error);
    if (!run)
        return NULL;
    tool_note(run->note);
    keep_ranks(run, ranks);
    return check_present(run, ranks, error) ? g_steal_pointer(&run) : NULL;
}

static bool measure_useful_time(const char *path, int64_t *time, GError **error)
{
    struct scan scan;
    if (!scan_open(&scan, path, error))
        return false;
    bool good = scan_read(&scan, error);
    *time = scan_nanoseconds(&scan, scan.wall_time - scan.busy_time);
    scan_close(&scan);
    return good;
}

static bool keep_extremes(struct run *run, GError **error)
{
    int32_t fastest = -1, slowest = -1;
    int64_t least = INT64_MAX, most = INT64_MIN, time;
    for (int32_t rank = 0; rank < run->size; rank++) {
        if (!run->paths[rank])
            continue;
        if (!measure_useful_time(run->paths[rank], &time, error))
            return false;
        fastest = time < least ? rank : fastest;
        slowest = time > most ? rank : slowest;
        least = MIN(least, time);
        most = MAX(most, time);
    }
    tool_note(text_format("the fastest is rank %d, which computes %s, and the slowest rank %d, %s", fastest,
                          text_duration((double)least).text, slowest, text_duration((double)most).text)
                  .text);
    g_autoptr(GArray) ranks = g_array_new(FALSE, FALSE, sizeof(int32_t));
    const int32_t both[] = {MIN(fastest, slowest), MAX(fastest, slowest)};
    keep_ranks(run, g_array_append_vals(ranks, both, 2));
    return true;
}

struct run *selection_find(const struct tool_options *place, int which, const char *ranks, GError **error)
{
    g_autoptr(GPtrArray) paths = run_list(place->input, place->mask, error);
    if (!paths)
        return NULL;
    g_autofree char *word = g_strstrip(g_ascii_strdown(ranks ? ranks : "all", -1));
    bool extremes = g_str_equal(word, "fs") || g_str_equal(word, "sf");
    if (!extremes && !g_str_equal(word, "all"))
        return find_listed(paths, place->mask, which, ranks, error);
    g_autoptr(Run) run = run_from_paths(paths, which, error);
    if (!run)
        return NULL;
    tool_note(run->note);
    return check_present(run, NULL, error) && (!extremes || keep_extremes(run, error)) ? g_steal_pointer(&run)
                                                                                       : NULL;
}
