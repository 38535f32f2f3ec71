#include "pmat/pipeline.h"

#include "analyses/analyses.h"
#include "analyses/support/resources.h"
#include "analyses/support/tool.h"
#include "pmat/align.h"
#include "pmat/load.h"
#include "pmat/match.h"
#include "pmat/naming.h"
#include "pmat/transfers.h"
#include "pmat/write.h"

/* Bytes for each record of a trace, as measured on halo exchanges and ping-pong. */
enum { MEMORY_MATCHED = 45, MEMORY_EXPLAINED = 60, OUTPUT_MATCHED = 50, OUTPUT_EXPLAINED = 60 };

static bool plan(const struct run *run, bool matching_only, GError **error)
{
    int64_t records = 0;
    for (int32_t rank = 0; rank < run->size; rank++)
        records += (int64_t)MIN(run->headers[rank].record_count, UINT32_MAX);
    return resources_plan(records * (matching_only ? MEMORY_MATCHED : MEMORY_EXPLAINED),
                          records * (matching_only ? OUTPUT_MATCHED : OUTPUT_EXPLAINED), error);
}

static struct trace *load_and_match(const struct run *run, const struct pipeline_options *options,
                                    GError **error)
{
    struct clocks clocks = clocks_new(run);
    struct dictionary dictionary = {0};
    struct column hidden = {0};
    progress_stage("reading");
    struct trace *trace = load_trace(run, &clocks, &dictionary, error);
    if (trace) {
        progress_stage("matching");
        naming_apply(trace, &dictionary, (const char *const *)options->symbol_folders, &hidden);
        match_messages(trace);
        naming_hide_channels(trace, &hidden);
        trace->without_postings = options->matching_only && trace_is_finished(trace);
        align_and_link(trace, &clocks);
        transfers_match(trace);
    }
    column_free(&hidden);
    dictionary_free(&dictionary);
    clocks_free(&clocks);
    return trace;
}

bool pipeline_run(const struct pipeline_options *options, GError **error)
{
    g_autoptr(Run) run = load_run(options->folder, options->mask, options->run, error);
    if (!run || !plan(run, options->matching_only, error))
        return false;
    if (process_self == 0)
        tool_note(run->note);
    struct trace *trace = load_and_match(run, options, error);
    if (trace)
        analyses_summarise(trace);
    if (trace && !options->matching_only)
        analyses_explain(trace);
    bool good = trace && trace_write(trace, options->path, options->compress, error);
    trace_free(trace);
    progress_end();
    return good;
}
