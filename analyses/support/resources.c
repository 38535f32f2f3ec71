#include "analyses/support/resources.h"

#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "analyses/parallel/exchange.h"
#include "analyses/support/text.h"
#include "analyses/support/tool.h"

#define LONG_WORK ((int64_t)256 << 20) /* bytes of tables, which take about half a second */

static char *memory_text, *spill_folder;

const GOptionEntry resources_memory_option = {
    "memory",
    0,
    0,
    G_OPTION_ARG_STRING,
    &memory_text,
    "Memory for each process, past which tables spill to disk (default: what the job may use)",
    "SIZE"};
const GOptionEntry resources_tmp_option = {
    "tmp", 0, 0, G_OPTION_ARG_FILENAME, &spill_folder, "Folder to spill to (default: TMPDIR)", "DIR"};

static struct {
    bool shown, on_terminal;
    const char *stage;
    int percent;
    gint64 began;
} progress;

/* The least limit of a control group and those above it. */
static int64_t group_limit(const char *root, const char *group, const char *name)
{
    g_autofree char *path = g_build_filename(root, group, name, NULL), *parent = g_path_get_dirname(group);
    g_autofree char *text = NULL;
    int64_t limit = g_file_get_contents(path, &text, NULL, NULL) ? g_ascii_strtoll(text, NULL, 10) : 0;
    int64_t above = strcmp(parent, group) != 0 ? group_limit(root, parent, name) : INT64_MAX;
    return limit > 0 ? MIN(limit, above) : above;
}

/* Batch systems enforce a job's memory through control groups, or else through ulimit. */
static int64_t allowed_memory(void)
{
    int64_t node = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    g_autofree char *text = NULL;
    g_auto(GStrv) lines =
        g_strsplit(g_file_get_contents("/proc/self/cgroup", &text, NULL, NULL) ? text : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        const char *old = strstr(*line, ":memory:");
        int64_t limit =
            old ? group_limit("/sys/fs/cgroup/memory", old + strlen(":memory:"), "memory.limit_in_bytes")
            : g_str_has_prefix(*line, "0::") ? group_limit("/sys/fs/cgroup", *line + 3, "memory.max")
                                             : INT64_MAX;
        node = MIN(node, limit);
    }
    struct rlimit data = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_DATA, &data);
    return (int64_t)MIN((rlim_t)(node / processes_on_node), data.rlim_cur);
}

static bool set_limit(int64_t *limit, GError **error)
{
    *limit = allowed_memory();
    if (memory_text && !text_parse_size(memory_text, limit, error)) {
        g_prefix_error(error, "--memory: ");
        return false;
    }
    if (spill_folder && !g_file_test(spill_folder, G_FILE_TEST_IS_DIR))
        return tool_fail(error, "--tmp: %s is not a folder", spill_folder);
    columns_set_limit((size_t)*limit, spill_folder);
    return true;
}

bool resources_plan(int64_t needed, int64_t output, GError **error)
{
    int64_t limit;
    if (!exchange_agree(set_limit(&limit, error), error))
        return false;
    progress.shown = process_self == 0 && needed >= LONG_WORK;
    progress.on_terminal = isatty(STDERR_FILENO);
    progress.began = g_get_monotonic_time();
    int64_t each = needed / process_count;
    if (progress.shown)
        fprintf(stderr, "%s: expects %s of memory%s%s, and %s of output\n", g_get_prgname(),
                text_size((double)each).text, process_count > 1 ? " for each process" : "",
                each > limit / 2 ? " (spilling to disk)" : "", text_size((double)output).text);
    return true;
}

void progress_stage(const char *name)
{
    progress.stage = name;
    progress.percent = 0;
    if (progress.shown && progress.on_terminal)
        fprintf(stderr, "\r\033[K%s: %s", g_get_prgname(), name);
    else if (progress.shown)
        fprintf(stderr, "%s: %s (at %.1f s)\n", g_get_prgname(), name,
                (double)(g_get_monotonic_time() - progress.began) / G_USEC_PER_SEC);
}

void progress_share(double share)
{
    int percent = (int)(100 * share);
    if (progress.shown && progress.on_terminal && percent != progress.percent)
        fprintf(stderr, "\r\033[K%s: %s %d%%", g_get_prgname(), progress.stage, percent);
    progress.percent = percent;
}

void progress_end(void)
{
    if (progress.shown && progress.on_terminal)
        fputs("\r\033[K", stderr);
    progress.shown = false;
}
