/* urpu: prints a program's regions, and writes them for pet -u. */
#include <errno.h>
#include <stdio.h>

#include "analyses/run.h"
#include "analyses/support/text.h"
#include "analyses/support/tool.h"
#include "estimator/regions/survey.h"

static int top = 12, which_run;
static char **search_folders;
static gboolean force;

static const GOptionEntry entries[] = {
    {"top", 'n', 0, G_OPTION_ARG_INT, &top, "List this many regions of each kind (default 12; 0 for all)",
     "N"},
    RUN_OPTION(&which_run),
    SYMBOLS_OPTION(&search_folders),
    {"force", 'f', 0, G_OPTION_ARG_NONE, &force, "Replace a regions file in which speed-ups were set", NULL},
    {0}};

static char *title_of(const struct finding *finding, guint place)
{
    if (finding->kind == REGION_NAMED)
        return g_strdup(finding->from);
    if (finding->kind == REGION_LOOP)
        return place ? g_strdup_printf("main loop %u", place + 1) : g_strdup("main loop");
    return g_strdup_printf("%s to %s", regions_site_place(finding->from), regions_site_place(finding->to));
}

static void print_finding(const struct survey *survey, const struct finding *finding, const char *share)
{
    printf("%10s %6s %10s %12s %6d  ", text_duration(finding->time / survey->ranks).text, share,
           text_duration(finding->most).text, text_count(finding->count).text, finding->ranks);
    printf(finding->kind == REGION_NAMED ? "%s at %s" : "%s -> %s", finding->from, finding->to);
    printf(*finding->symbol ? " (in %.60s)\n" : "%s\n", finding->symbol);
    for (int i = 0; i < OUTER_LOOPS && finding->outer[i].count; i++)
        printf("%41s %6s  times, or every %.4g iterations: %s\n", text_count(finding->outer[i].count).text,
               "", (double)finding->count / (double)finding->outer[i].count, finding->outer[i].site);
}

static void list_kind(const struct survey *survey, enum region_kind kind, const char *heading,
                      GArray *regions)
{
    g_autoptr(GPtrArray) list = survey_list(survey, kind);
    const char *counted = kind == REGION_LOOP ? "iterations" : "runs";
    printf("\n%s%s\n", heading, list->len ? "" : ": none");
    if (list->len)
        printf("%10s %6s %10s %12s %6s\n", "mean time", "share", "most", counted, "ranks");
    guint shown = top ? MIN((guint)top, list->len) : list->len;
    for (guint i = 0; i < shown; i++) {
        const struct finding *finding = list->pdata[i];
        struct text share = text_percent(finding->time / MAX(survey->wall_time, 1));
        print_finding(survey, finding, share.text);
        if (regions->len == MAX_REGIONS)
            continue;
        struct region region = {.kind = kind, .title = title_of(finding, i)};
        *(kind == REGION_NAMED ? &region.name : &region.from) = g_strdup(finding->from);
        region.to = g_strdup(finding->to);
        region.comment = g_strdup_printf("%s a rank, %s of the run, %s %s",
                                         text_duration(finding->time / survey->ranks).text, share.text,
                                         text_count(finding->count).text, counted);
        g_array_append_val(regions, region);
    }
    if (shown < list->len)
        printf("  and %u smaller ones; --top=0 lists all\n", list->len - shown);
}

/* What cannot be read was edited too, and its mistake must not cost the rest. */
static bool can_replace(const char *path, GError **error)
{
    if (force || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return true;
    g_autoptr(GError) cause = NULL;
    g_autoptr(GArray) regions = regions_read(path, &cause);
    if (!regions)
        return tool_fail(error, "%s; the file is kept, so use -o DIR or --force", cause->message);
    for (guint i = 0; i < regions->len; i++)
        if (g_array_index(regions, struct region, i).speed_up != 1)
            return tool_fail(error, "%s: kept, since speed-ups are set in it; use -o DIR or --force", path);
    return true;
}

static bool report(const struct survey *survey, const struct tool_options *options, GError **error)
{
    printf("%d ranks, with a mean wall time of %s\n", survey->ranks,
           text_duration(survey->wall_time / survey->ranks).text);
    g_autoptr(GArray) regions = regions_new();
    list_kind(survey, REGION_LOOP, "Main loop", regions);
    list_kind(survey, REGION_NAMED, "User and Pcontrol regions", regions);
    list_kind(survey, REGION_STRETCH, "Computation between calls", regions);
    g_autofree char *name = g_strconcat(options->mask, ".regions.ini", NULL);
    g_autofree char *path = g_build_filename(options->output, name, NULL);
    if (!regions->len) {
        printf("\nThere is no region to write.\n");
        return tool_flush(stdout, error);
    }
    if (!can_replace(path, error))
        return false;
    if (g_mkdir_with_parents(options->output, 0777) != 0)
        return tool_fail(error, "%s: %s", options->output, g_strerror(errno));
    if (!regions_write(regions, path, error))
        return false;
    printf("\nWrote %s%s. Set speed-ups in it, and give it to pet -u.\n", path,
           regions->len == MAX_REGIONS ? ", with the first " G_STRINGIFY(MAX_REGIONS) " regions" : "");
    return tool_flush(stdout, error);
}

static bool survey_run(const struct tool_options *options, GError **error)
{
    if (top < 0)
        return tool_fail(error, "--top must not be negative");
    g_autoptr(Run) run = run_find(options->input, options->mask, which_run, error);
    if (!run)
        return false;
    tool_note(run->note);
    if (run->missing)
        tool_note(text_format("%d of %d ranks have no file", run->missing, run->size).text);
    struct survey survey;
    survey_init(&survey, symbols_new((const char *const *)search_folders));
    bool good = true;
    for (int32_t rank = 0; good && rank < run->size; rank++)
        good = !run->paths[rank] || survey_add_rank(&survey, run->paths[rank], error);
    tool_note(symbols_warnings(survey.symbols));
    good = good && report(&survey, options, error);
    symbols_free(survey.symbols);
    survey_clear(&survey);
    return good;
}

int main(int argc, char **argv)
{
    const struct tool tool = {.name = "urpu",
                              .summary =
                                  "Finds a traced program's main loop, its user and Pcontrol regions and its "
                                  "stretches of computation,\nand writes MASK.regions.ini for pet -u.",
                              .output = ".",
                              .entries = entries};
    struct tool_options options;
    g_autoptr(GError) error = NULL;
    bool good =
        tool_parse(&tool, argc, argv, &options, &error) && (options.answered || survey_run(&options, &error));
    return good ? 0 : tool_complain(error);
}
