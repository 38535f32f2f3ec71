#include "analyses/run.h"

#include <glib/gstdio.h>
#include <string.h>

#include "analyses/support/text.h"
#include "analyses/support/tool.h"
#include "collect/format/matched.h"
#include "collect/format/names.h"
#include "collect/format/source.h"

#define SECOND INT64_C(1000000000)
#define SLACK (60 * SECOND) /* between two hosts' clocks, or after a killed rank's last anchor */
#define MAX_MISSING (1 << 20)
#define RUNS_NAMED 4

/* A node that lost power can leave a journal with nothing in it. */
static bool is_empty_journal(const char *path)
{
    GStatBuf status;
    return names_is_journal(path) && g_stat(path, &status) == 0 && status.st_size == 0;
}

static int compare_paths(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static void fail_without_files(GDir *listing, const char *folder, const char *mask, GError **error)
{
    g_autofree char *advice = g_strdup("name the trace with -i MASK, and its folder with -w DIR");
    g_dir_rewind(listing);
    for (const char *name; (name = g_dir_read_name(listing));) {
        struct tool_options other;
        tool_split_input(name, folder, &other);
        int rank;
        if (names_parse(name, other.mask, &rank) && strcmp(other.mask, mask) != 0) {
            g_free(advice);
            advice = g_strdup_printf("it has one named %s, which -i chooses", other.mask);
            break;
        }
        if (g_str_has_suffix(name, MATCHED_SUFFIX)) {
            g_free(advice);
            advice = g_strdup_printf("%s is a matched file, so name the folder of the per-rank files", name);
        }
    }
    tool_error_set(error, "there is no trace %s.*.h5 in %s; %s", mask, folder, advice);
}

GPtrArray *run_list(const char *folder, const char *mask, GError **error)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, error);
    if (!listing)
        return NULL;
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    int rank;
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *path = names_parse(name, mask, &rank) ? g_build_filename(folder, name, NULL) : NULL;
        if (path && !is_empty_journal(path))
            g_ptr_array_add(paths, g_steal_pointer(&path));
    }
    if (paths->len == 0) {
        fail_without_files(listing, folder, mask, error);
        return NULL;
    }
    g_ptr_array_sort(paths, compare_paths);
    return g_steal_pointer(&paths);
}

static bool was_moved_aside(const char *path)
{
    char finished[NAME_SIZE];
    names_of_finished(finished, sizeof finished, path);
    return !names_is_journal(path) && strcmp(finished, path) != 0;
}

static bool is_named_for(const char *path, int32_t rank)
{
    char finished[NAME_SIZE];
    names_of_finished(finished, sizeof finished, path);
    *strrchr(finished, '.') = '\0';
    const char *number = strrchr(finished, '.');
    return !number || g_ascii_strtoll(number + 1, NULL, 10) == rank;
}

bool run_read_header(const char *path, struct trace_header *header, GError **error)
{
    struct format_error cause;
    struct source *source = source_open(path, &cause);
    *header = source ? source->header : (struct trace_header){0};
    if (!source)
        return was_moved_aside(path) || tool_fail(error, "%s; move it away to analyse the rest", cause.text);
    source->close(source);
    return is_named_for(path, header->rank) ||
           tool_fail(error, "%s: this is the trace of rank %d; rename it or move it away", path,
                     header->rank);
}

struct file {
    const char *path;
    const struct trace_header *header;
};

/* The files of one run are adjacent. */
struct group {
    const struct file *files;
    size_t count;
};

static int compare_processes(const struct trace_header *left, const struct trace_header *right)
{
    const int order[] = {COMPARE(left->job, right->job), COMPARE(left->size, right->size),
                         COMPARE(left->first_wall, right->first_wall), COMPARE(left->rank, right->rank),
                         COMPARE(left->process, right->process)};
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++)
        if (order[i])
            return order[i];
    return 0;
}

static int compare_files(const void *left_file, const void *right_file)
{
    const struct file *left = left_file, *right = right_file;
    int order = compare_processes(left->header, right->header);
    order = order ? order : COMPARE(names_is_journal(left->path), names_is_journal(right->path));
    return order ? order : COMPARE(was_moved_aside(left->path), was_moved_aside(right->path));
}

/* One file for each traced process, by job, size and start. */
static GArray *sorted_files(const GPtrArray *paths, const struct trace_header *headers)
{
    GArray *array = g_array_new(FALSE, FALSE, sizeof(struct file));
    for (size_t i = 0; i < paths->len; i++)
        if (headers[i].size > 0)
            g_array_append_vals(array, &(struct file){paths->pdata[i], &headers[i]}, 1);
    g_array_sort(array, compare_files);
    struct file *files = (struct file *)array->data;
    guint kept = 0;
    for (size_t i = 0; i < array->len; i++)
        if (kept == 0 || compare_processes(files[kept - 1].header, files[i].header) != 0)
            files[kept++] = files[i];
    return g_array_set_size(array, kept);
}

static int64_t gap_before(const struct file *file)
{
    return file->header->first_wall - file[-1].header->first_wall;
}

/* Two files of one rank are of two runs, which part where the starts between them are furthest apart. */
static size_t widest_gap(const struct file *files, size_t earlier, size_t later)
{
    size_t widest = later;
    for (size_t i = later - 1; i > earlier; i--)
        if (gap_before(&files[i]) > gap_before(&files[widest]))
            widest = i;
    return widest;
}

/* Whether the file cannot be of the run of the one before it, whose ranks have all ended by `end`. */
static bool is_apart(const struct file *file, int64_t end)
{
    const struct trace_header *own = file->header, *previous = file[-1].header;
    return own->job != previous->job || own->size != previous->size ||
           (own->job == 0 && own->first_wall > end + (strcmp(own->host, previous->host) == 0 ? 0 : SLACK));
}

static int compare_groups(const void *left, const void *right)
{
    return COMPARE(((const struct group *)right)->files->header->first_wall,
                   ((const struct group *)left)->files->header->first_wall);
}

/* Newest first. */
static GArray *group_files(const struct file *files, size_t count)
{
    GArray *groups = g_array_new(FALSE, FALSE, sizeof(struct group));
    g_autoptr(GHashTable) latest = g_hash_table_new(g_int_hash, g_int_equal); /* each rank's file */
    size_t first = 0;
    int64_t end = 0;
    for (size_t i = 0; i < count; i++) {
        const struct trace_header *header = files[i].header;
        const struct file *earlier = g_hash_table_lookup(latest, &header->rank);
        size_t next = first;
        if (i > 0 && is_apart(&files[i], end))
            next = i;
        else if (earlier && earlier >= files + first)
            next = widest_gap(files, (size_t)(earlier - files), i);
        if (next != first)
            g_array_append_vals(groups, &(struct group){files + first, next - first}, 1);
        first = next;
        int64_t own_end = header->last_wall + (header->flags & HEADER_FINISHED ? 0 : SLACK);
        end = first == i ? own_end : MAX(end, own_end);
        g_hash_table_insert(latest, (void *)&header->rank, (void *)&files[i]);
    }
    if (count)
        g_array_append_vals(groups, &(struct group){files + first, count - first}, 1);
    g_array_sort(groups, compare_groups);
    return groups;
}

static struct text describe(const GArray *groups, size_t which)
{
    const struct trace_header *header = g_array_index(groups, struct group, which).files->header;
    g_autoptr(GDateTime) start = g_date_time_new_from_unix_local(header->first_wall / SECOND);
    g_autofree char *date = g_date_time_format(start, "%F %T");
    return text_format("%s, %s", date, text_counted(header->size, "rank").text);
}

static char *make_note(const GArray *groups, size_t which, const GPtrArray *paths,
                       const struct trace_header *headers)
{
    GString *note = g_string_new(NULL);
    if (groups->len > 1)
        g_string_printf(note, "the folder holds %u runs; this is %s (%s). Others:", groups->len,
                        which ? text_format("run %zu", which).text : "the newest",
                        describe(groups, which).text);
    for (size_t i = 0; i < MIN(groups->len, RUNS_NAMED); i++)
        if (i != which)
            g_string_append_printf(note, " --run %zu (%s)", i, describe(groups, i).text);
    if (groups->len > RUNS_NAMED)
        g_string_append_printf(note, " and so on to --run %u", groups->len - 1);
    for (size_t i = 0; i < paths->len; i++) {
        if (headers[i].size == 0) {
            g_string_append_printf(note, "%s%s, of an earlier run, is damaged and was passed over",
                                   note->len ? "\n" : "", text_printable(paths->pdata[i]).text);
            break;
        }
    }
    return g_string_free(note, note->len == 0);
}

struct run *run_choose(const GPtrArray *paths, const struct trace_header *headers, int which, GError **error)
{
    g_autoptr(GArray) files = sorted_files(paths, headers);
    g_autoptr(GArray) groups = group_files((const struct file *)files->data, files->len);
    if (which < 0 || (guint)which >= groups->len) {
        if (groups->len)
            tool_error_set(error, "there is no run %d: the folder holds %u, numbered from 0 for the newest",
                           which, groups->len);
        else
            tool_error_set(error, "%s: the file is damaged",
                           paths->len ? (char *)paths->pdata[0] : "the trace");
        return NULL;
    }
    const struct group *group = &g_array_index(groups, struct group, which);
    int32_t size = group->files->header->size, missing = size - (int32_t)group->count;
    if (missing > MAX_MISSING) {
        tool_error_set(error,
                       "%s: it claims a run of %d ranks, but only %zu have a file; at most %d may be missing",
                       group->files->path, size, group->count, MAX_MISSING);
        return NULL;
    }
    struct run *run = g_new(struct run, 1);
    *run = (struct run){size, g_new0(char *, size), g_new0(struct trace_header, size), missing,
                        make_note(groups, (size_t)which, paths, headers)};
    for (const struct file *file = group->files; file < group->files + group->count; file++) {
        run->paths[file->header->rank] = g_strdup(file->path);
        run->headers[file->header->rank] = *file->header;
    }
    return run;
}

struct run *run_from_paths(const GPtrArray *paths, int which, GError **error)
{
    g_autofree struct trace_header *headers = g_new(struct trace_header, paths->len);
    for (size_t i = 0; i < paths->len; i++)
        if (!run_read_header(paths->pdata[i], &headers[i], error))
            return NULL;
    return run_choose(paths, headers, which, error);
}

struct run *run_find(const char *folder, const char *mask, int which, GError **error)
{
    g_autoptr(GPtrArray) paths = run_list(folder, mask, error);
    return paths ? run_from_paths(paths, which, error) : NULL;
}

void run_free(struct run *run)
{
    if (!run)
        return;
    for (int32_t rank = 0; rank < run->size; rank++)
        g_free(run->paths[rank]);
    g_free(run->paths);
    g_free(run->headers);
    g_free(run->note);
    g_free(run);
}

bool function_bounds_run(const char *name)
{
    static const char *const names[] = {"MPI_Init",         "MPI_Init_thread",      "MPI_Finalize",
                                        "MPI_Session_init", "MPI_Session_finalize", NULL};
    return g_strv_contains(names, name);
}
