#include "analyses/openmp_files.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>

#include "analyses/support/text.h"
#include "analyses/support/tool.h"
#include "collect/format/openmp.h"

enum { CONSTRUCT, THREAD, CALLS, TIME, WAIT, OFFSET, SIZE, MODIFIED, BUILD_ID, MODULE, FIELDS };
#define LONGEST_LINE 8192

static void free_region(void *data)
{
    struct stat_region *region = data;
    g_free(region->construct);
    g_free(region->place);
    g_free(region->symbol);
    g_array_unref(region->threads);
    g_free(region);
}

struct stat_files stat_files_new(const char *const *symbol_folders)
{
    return (struct stat_files){symbols_new(symbol_folders), g_ptr_array_new_with_free_func(free_region),
                               g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL), 0};
}

void stat_files_free(struct stat_files *files)
{
    symbols_free(files->symbols);
    g_ptr_array_unref(files->regions);
    g_hash_table_unref(files->by_name);
}

/* A compiler may copy a construct, so one with a source line is known by that. */
static struct stat_region *find_region(struct stat_files *files, char **fields, const int64_t *numbers)
{
    struct trace_module module = {.size = numbers[SIZE], .modified = numbers[MODIFIED]};
    g_strlcpy(module.build_id, fields[BUILD_ID], sizeof module.build_id);
    g_strlcpy(module.path, fields[MODULE], sizeof module.path);
    struct place place =
        symbols_place(files->symbols, *module.path ? &module : NULL, (uint64_t)numbers[OFFSET]);
    char *name = g_strdup_printf("%s\t%s\t%s\t%" G_GINT64_FORMAT, fields[CONSTRUCT], module.path, place.file,
                                 place.line ? place.line : -numbers[OFFSET]);
    struct stat_region *region = g_hash_table_lookup(files->by_name, name);
    if (!region) {
        region = g_new(struct stat_region, 1);
        *region = (struct stat_region){
            .construct = g_strdup(text_printable(fields[CONSTRUCT]).text),
            .place = g_strdup(text_place("", place.file, place.line, module.path, numbers[OFFSET]).text),
            .symbol = g_strdup(text_symbol(place.symbol, 60).text),
            .threads = g_array_new(FALSE, FALSE, sizeof(struct matched_openmp_thread))};
        g_ptr_array_add(files->regions, region);
    }
    g_hash_table_insert(files->by_name, name, region);
    return region;
}

static bool read_line(struct stat_files *files, const char *line)
{
    g_auto(GStrv) fields = g_strsplit(line, "\t", FIELDS);
    int64_t numbers[FIELDS];
    if (g_strv_length(fields) != FIELDS)
        return false;
    for (int i = THREAD; i <= MODIFIED; i++)
        if (!g_ascii_string_to_signed(g_strstrip(fields[i]), 10, 0, i == THREAD ? INT32_MAX : INT64_MAX,
                                      &numbers[i], NULL))
            return false;
    struct matched_openmp_thread row = {
        files->count, 0, (int32_t)numbers[THREAD], numbers[CALLS], numbers[TIME], numbers[WAIT]};
    g_array_append_val(find_region(files, fields, numbers)->threads, row);
    return row.wait <= row.time;
}

static bool read_lines(struct stat_files *files, FILE *file, const char *path, GError **error)
{
    char line[LONGEST_LINE];
    bool headed = false;
    for (size_t number = 1; fgets(line, sizeof line, file); number++) {
        bool whole = strchr(line, '\n');
        line[strcspn(line, "\r\n")] = '\0';
        if (whole && !line[strspn(line, " \t")])
            continue;
        if (!headed && !g_str_has_suffix(g_strchomp(line), OMPSTAT_HEADING))
            break;
        if (headed && !(whole && read_line(files, line)))
            return tool_fail(error, "%s: line %zu is damaged or cut short", path, number);
        headed = true;
    }
    if (ferror(file))
        return tool_fail(error, "%s: %s", path, g_strerror(errno));
    return headed || tool_fail(error, "%s: libompstat.so did not write this file", path);
}

bool stat_files_read(struct stat_files *files, const char *path, GError **error)
{
    FILE *file = g_fopen(path, "rb");
    if (!file)
        return tool_fail(error, "%s: %s", path, g_strerror(errno));
    bool good = read_lines(files, file, path, error);
    fclose(file);
    files->count++;
    return good;
}

static int by_thread(const void *left, const void *right)
{
    const struct matched_openmp_thread *first = left, *second = right;
    return first->rank != second->rank ? COMPARE(first->rank, second->rank)
                                       : COMPARE(first->thread, second->thread);
}

static void join_copies(GArray *threads)
{
    g_array_sort(threads, by_thread);
    struct matched_openmp_thread *rows = (void *)threads->data, *last = rows;
    for (const struct matched_openmp_thread *row = rows + 1; row < rows + threads->len; row++) {
        if (by_thread(last, row) != 0) {
            *++last = *row;
            continue;
        }
        last->count += row->count;
        last->time += row->time;
        last->wait += row->wait;
    }
    g_array_set_size(threads, (guint)(last - rows + 1));
}

static void sum_processes(struct stat_region *region)
{
    const struct matched_openmp_thread *row = (void *)region->threads->data,
                                       *end = row + region->threads->len;
    while (row < end) {
        struct matched_openmp_region process = {.rank = row->rank};
        for (; row < end && row->rank == process.rank; row++) {
            balance_add(&process, row);
            region->sum.count += row->count;
        }
        balance_finish(&process);
        region->sum.threads = MAX(region->sum.threads, process.threads);
        region->sum.time += process.time;
        region->sum.wait += process.wait;
        region->sum.work += process.work;
        region->sum.imbalance += process.imbalance;
    }
}

static int by_time(const void *left, const void *right)
{
    return COMPARE((*(struct stat_region *const *)right)->sum.time,
                   (*(struct stat_region *const *)left)->sum.time);
}

void stat_files_finish(struct stat_files *files)
{
    for (guint i = 0; i < files->regions->len; i++) {
        struct stat_region *region = files->regions->pdata[i];
        join_copies(region->threads);
        sum_processes(region);
    }
    g_ptr_array_sort(files->regions, by_time);
}
