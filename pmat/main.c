/* pmat, and mat, which is the same on one process and without MPI. */
#include "analyses/parallel/exchange.h"
#include "analyses/report.h"
#include "analyses/run.h"
#include "analyses/support/resources.h"
#include "analyses/support/tool.h"
#include "analyses/symbols.h"
#include "pmat/pipeline.h"
#include "pmat/recover.h"

static struct pipeline_options options;
static gboolean json, recover, report_only;

static bool report(const char *path, GError **error)
{
    return exchange_agree(process_self != 0 || (json ? report_print_json : report_print)(path, stdout, error),
                          error);
}

static bool run(const struct tool_options *common, GError **error)
{
    bool names_file = report_only && common->arguments[0];
    if (!tool_refuse_arguments(common->arguments + names_file, error))
        return false;
    if (report_only) {
        g_autofree char *path = tool_find_matched(common, error);
        return exchange_agree(path != NULL, error) && report(path, error);
    }
    if (recover)
        return exchange_agree(
            process_self != 0 || recover_run(common->input, common->mask, options.run, error), error);
    g_autofree char *name = g_strconcat(common->mask, MATCHED_SUFFIX, NULL);
    g_autofree char *path = g_build_filename(common->output, name, NULL);
    options.folder = common->input;
    options.mask = common->mask;
    options.path = path;
    return pipeline_run(&options, error) && report(path, error);
}

int main(int argc, char **argv)
{
    const GOptionEntry entries[] = {
        {"matching-only", 'm', 0, G_OPTION_ARG_NONE, &options.matching_only,
         "Match, and leave out the analyses", NULL},
        {"compress", 'z', 0, G_OPTION_ARG_NONE, &options.compress, "Compress the matched file", NULL},
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print the report as JSON", NULL},
        {"report", 0, 0, G_OPTION_ARG_NONE, &report_only, "Only print the report of an existing matched file",
         NULL},
        RUN_OPTION(&options.run),
        SYMBOLS_OPTION(&options.symbol_folders),
        {"recover", 0, 0, G_OPTION_ARG_NONE, &recover,
         "Turn a killed run's journals into per-rank HDF5 files", NULL},
        resources_memory_option,
        resources_tmp_option,
        {0}};
    GError *error = NULL;
    struct tool_options common;
    g_set_prgname(PROGRAM_NAME);
    if (exchange_start(&argc, &argv, &error)) {
        const struct tool tool = {.name = PROGRAM_NAME,
                                  .parameters = "[--report MATCHED_FILE]",
                                  .summary = "Matches a traced run's messages, finds where its time went, "
                                             "writes the matched file and prints a report.",
                                  .output = "out",
                                  .entries = entries,
                                  .silent = process_self != 0};
        if (tool_parse(&tool, argc, argv, &common, &error) && !common.answered)
            run(&common, &error);
    }
    exchange_exit(error);
}
