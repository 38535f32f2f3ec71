/* ompstat: summarises the files of libompstat.so. */
#include <string.h>

#include "analyses/openmp_files.h"
#include "analyses/support/grid.h"
#include "analyses/support/text.h"
#include "analyses/support/tool.h"
#include "collect/format/names.h"
#include "collect/format/openmp.h"

#define WIDTH 160

static gboolean by_thread, as_csv;
static char **symbol_folders;

static int by_name(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* `program` is the start of the names to take. */
static bool list_folder(const char *folder, const char *program, GPtrArray *paths, GError **error)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, error);
    guint before = paths->len;
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        if (*name != '.' && g_str_has_prefix(name, program) && strstr(name, "." OMPSTAT_MARK ".") &&
            g_str_has_suffix(name, ".tsv"))
            g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    return listing && (paths->len > before || tool_fail(error,
                                                        "%s has no %s*" OMPSTAT_MARK
                                                        "*.tsv; first run the program with libompstat.so in "
                                                        "OMP_TOOL_LIBRARIES or LD_PRELOAD",
                                                        folder, program));
}

static bool list_files(const struct tool_options *options, GPtrArray *paths, GError **error)
{
    const char *program = strcmp(options->mask, DEFAULT_MASK) == 0 ? "" : options->mask;
    bool good = *options->arguments || list_folder(options->input, program, paths, error);
    for (char **given = options->arguments; good && *given; given++) {
        if (g_file_test(*given, G_FILE_TEST_IS_DIR))
            good = list_folder(*given, program, paths, error);
        else
            g_ptr_array_add(paths, g_strdup(*given));
    }
    g_ptr_array_sort(paths, by_name);
    return good;
}

static void add_row(struct grid *grid, const struct stat_region *region, const char *const *first,
                    int64_t count, int64_t time, int64_t wait, const char *imbalance)
{
    struct text cells[] = {text_count(count), text_duration((double)time), text_duration((double)wait)};
    const char *all[] = {region->construct, region->place, first[0],  first[1],      cells[0].text,
                         cells[1].text,     cells[2].text, imbalance, region->symbol};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        grid_add(grid, all[i]);
}

static void add_threads(struct grid *grid, const struct stat_region *region, int processes)
{
    for (guint i = 0; i < region->threads->len; i++) {
        const struct matched_openmp_thread *row =
            &g_array_index(region->threads, struct matched_openmp_thread, i);
        struct text process = text_count(row->rank), thread = text_count(row->thread);
        add_row(grid, region, (const char *[]){processes > 1 ? process.text : "", thread.text}, row->count,
                row->time, row->wait, "");
    }
}

static void print_table(const struct stat_files *files)
{
    struct grid *grid =
        grid_new(by_thread ? "<construct|<place|process|thread|calls|time|wait||<function"
                           : "<construct|<place||threads|calls|time|wait|imbalance|<function");
    for (guint i = 0; i < files->regions->len; i++) {
        const struct stat_region *region = files->regions->pdata[i];
        const struct matched_openmp_region *sum = &region->sum;
        struct text threads = text_count(sum->threads);
        struct text imbalance = text_percent(sum->work > 0 ? (double)sum->imbalance / (double)sum->work : 0);
        if (by_thread)
            add_threads(grid, region, files->count);
        else
            add_row(grid, region, (const char *[]){"", threads.text}, sum->count, sum->time, sum->wait,
                    sum->threads > 1 && sum->work > sum->wait / 100 ? imbalance.text : "");
    }
    if (files->count > 1 && !by_thread)
        printf("Summed over %d processes.\n", files->count);
    grid_finish(grid, stdout, WIDTH);
}

static void print_csv_row(const struct stat_region *region, const int64_t *numbers, size_t count)
{
    const char *names[] = {region->construct, region->place, region->symbol};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        text_put_csv(stdout, names[i]);
        putchar(',');
    }
    for (size_t i = 0; i < count; i++)
        printf("%" G_GINT64_FORMAT "%c", numbers[i], i + 1 < count ? ',' : '\n');
}

static void print_csv(const struct stat_files *files)
{
    puts(by_thread ? "construct,place,function,process,thread,calls,time_ns,wait_ns"
                   : "construct,place,function,threads,calls,time_ns,wait_ns,work_ns,imbalance_ns");
    for (guint i = 0; i < files->regions->len; i++) {
        const struct stat_region *region = files->regions->pdata[i];
        const struct matched_openmp_region *sum = &region->sum;
        const struct matched_openmp_thread *row = (void *)region->threads->data;
        for (guint left = by_thread ? region->threads->len : 0; left; left--, row++)
            print_csv_row(region, (int64_t[]){row->rank, row->thread, row->count, row->time, row->wait}, 5);
        if (!by_thread)
            print_csv_row(
                region,
                (int64_t[]){sum->threads, sum->count, sum->time, sum->wait, sum->work, sum->imbalance}, 6);
    }
}

static bool summarise(const struct tool_options *options, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    struct stat_files files = stat_files_new((const char *const *)symbol_folders);
    bool good = list_files(options, paths, error);
    for (guint i = 0; good && i < paths->len; i++)
        good = stat_files_read(&files, paths->pdata[i], error);
    if (good) {
        stat_files_finish(&files);
        tool_note(symbols_warnings(files.symbols));
        (as_csv ? print_csv : print_table)(&files);
    }
    stat_files_free(&files);
    return good && tool_flush(stdout, error);
}

int main(int argc, char **argv)
{
    const GOptionEntry entries[] = {
        {"threads", 't', 0, G_OPTION_ARG_NONE, &by_thread, "A row for each thread", NULL},
        {"csv", 0, 0, G_OPTION_ARG_NONE, &as_csv, "Print CSV, in nanoseconds", NULL},
        SYMBOLS_OPTION(&symbol_folders),
        {0}};
    const struct tool tool = {
        .name = "ompstat",
        .parameters = "[FILE|FOLDER...]",
        .summary = "Summarises the *" OMPSTAT_MARK "* files that libompstat.so wrote: calls, time, wait and "
                   "imbalance.\nIn a folder it takes them all, or with -i those of one program.",
        .entries = entries};
    struct tool_options options;
    g_autoptr(GError) error = NULL;
    bool good =
        tool_parse(&tool, argc, argv, &options, &error) && (options.answered || summarise(&options, &error));
    return good ? 0 : tool_complain(error);
}
