#include "estimator/estimate.h"

#include <glib/gstdio.h>
#include <math.h>

#include "analyses/analyses.h"
#include "analyses/support/resources.h"
#include "analyses/support/text.h"
#include "analyses/timing.h"
#include "estimator/compare.h"
#include "estimator/fit/fit.h"
#include "estimator/load/load.h"
#include "estimator/timing/retime.h"
#include "pmat/write.h"

/* Bytes for each event, as measured on halo exchanges. */
enum { MEMORY = 110, OUTPUT = 60 };

#define LEAST_CORE_FREQUENCY 1.01 /* GHz; a slower counter is a timer, which says nothing of the cores */

struct estimate {
    const struct request *request;
    char *input, *output;
    struct matched_reader *reader;
    GArray *regions;
    struct trace *trace;
    struct model *model;
    struct pace pace;
    struct profile profile;
    double scale;      /* of computation */
    GString *settings; /* in words */
    bool is_played;    /* the calibration's last replay is the estimate */
};

#define SAY(...) (void)(process_self == 0 && printf(__VA_ARGS__))

static bool is_same_file(const char *one, const char *other)
{
    GStatBuf first, second;
    return g_stat(one, &first) == 0 && g_stat(other, &second) == 0 && first.st_ino &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static bool find_scale(struct estimate *estimate, GError **error)
{
    const struct request *request = estimate->request;
    double source =
        request->source_frequency > 0 ? request->source_frequency : estimate->reader->summary.tick_rate;
    estimate->scale = request->cpi_scale;
    if (request->cpi_scale != 1)
        g_string_append_printf(estimate->settings, "; CPI x %g", request->cpi_scale);
    if (request->target_frequency == 0)
        return true;
    if (request->source_frequency == 0 && !(source >= LEAST_CORE_FREQUENCY))
        return tool_fail(error, "%s: the trace does not tell its cores' frequency; give --source-cpu-freq",
                         estimate->input);
    estimate->scale *= source / request->target_frequency;
    g_string_append_printf(estimate->settings, "; cores at %.4g GHz, from %.4g GHz",
                           request->target_frequency, source);
    return true;
}

/* All that can fail without the trace in memory, so that a mistake is reported at once. */
static bool read_inputs(struct estimate *estimate, GError **error)
{
    const struct request *request = estimate->request;
    profile_init(&estimate->profile);
    if ((request->transport && !profile_load(&estimate->profile, request->transport, error)) ||
        (request->regions && !(estimate->regions = regions_read(request->regions, error))) ||
        !(estimate->input = tool_find_matched(&request->options, error)))
        return false;
    g_autofree char *name = g_path_get_basename(estimate->input);
    g_autofree char *mask_name = g_strconcat(request->options.mask, MATCHED_SUFFIX, NULL);
    estimate->output = g_build_filename(request->options.output,
                                        g_str_has_suffix(name, MATCHED_SUFFIX) ? name : mask_name, NULL);
    if (!request->sweep && is_same_file(estimate->input, estimate->output))
        return tool_fail(error, "%s: the estimate would replace its own input; choose another folder with -o",
                         estimate->output);
    if (request->fit_file && is_same_file(estimate->input, request->fit_file))
        return tool_fail(error, "%s: -g names the profile to write, and this is the trace",
                         request->fit_file);
    struct format_error cause;
    if (!(estimate->reader = matched_reader_open(estimate->input, &cause)))
        return tool_fail_format(error, &cause);
    return find_scale(estimate, error);
}

static bool load(struct estimate *estimate, GError **error)
{
    int64_t events = (int64_t)estimate->reader->counts[MATCHED_EVENT];
    if (!resources_plan(events * MEMORY, events * OUTPUT, error))
        return false;
    progress_stage("reading");
    struct trace *trace = estimate->trace = load_matched(estimate->reader, error);
    if (!trace || !pace_init(&estimate->pace, trace, estimate->regions, estimate->request->regions, error))
        return false;
    if (estimate->regions)
        timing_measure(trace); /* for the outermost calls */
    estimate->model = model_new(trace);
    SAY("Trace: %s, %d ranks on %d node%s, %s events\n", text_printable(estimate->input).text, trace->size,
        estimate->model->node_count, estimate->model->node_count > 1 ? "s" : "", text_count(events).text);
    return true;
}

static bool calibrate(struct estimate *estimate, GError **error)
{
    struct calibration calibration;
    progress_stage("fitting");
    pace_apply(NULL, estimate->model, 1);
    if (request_only_calibrates(estimate->request))
        retime_note_events(estimate->model);
    if (!fit_profile(estimate->model, &estimate->profile, &calibration, error))
        return false;
    progress_end();
    estimate->is_played = request_only_calibrates(estimate->request) && calibration.was_last;
    double measured = (double)MAX(estimate->trace->summary.run_time, 1);
    SAY("Calibration: measured %s, replayed %s, error %+.2f%% (%+.2f%% before adjustment)\n",
        text_duration(measured).text, text_duration((double)calibration.time).text,
        100 * ((double)calibration.time / measured - 1),
        100 * ((double)calibration.first_time / measured - 1));
    SAY("Adjustment: transfer times x %.3f, with %s of stalls\n", calibration.factor,
        text_duration((double)calibration.stalls).text);
    const char *path = estimate->request->fit_file;
    if (!exchange_agree(!path || process_self != 0 || profile_save(&estimate->profile, path, error), error))
        return false;
    if (path)
        SAY("Wrote the fitted profile to %s\n", path);
    return true;
}

static void place_ranks(struct estimate *estimate, int ranks_per_node)
{
    struct trace *trace = estimate->trace;
    trace->tables[MATCHED_NODE].size = 0;
    for (int32_t rank = 0; rank < trace->size; rank++) {
        trace->nodes[rank] = rank / ranks_per_node;
        if (process_self == 0 && rank % ranks_per_node == 0)
            TRACE_ADD(trace, NODE, node) = (struct matched_node){
                g_string_chunk_insert(trace->strings, text_format("target%d", trace->nodes[rank]).text), 0, 0,
                0};
    }
    EACH_RANK(rank, trace)
        rank->row.node = trace->nodes[rank->rank];
    model_place(estimate->model, trace->nodes);
    g_string_append_printf(estimate->settings, "; %d rank%s a node", ranks_per_node,
                           ranks_per_node > 1 ? "s" : "");
}

static struct network apply_what_ifs(struct estimate *estimate)
{
    const struct request *request = estimate->request;
    struct profile *profile = &estimate->profile;
    GString *settings = estimate->settings;
    if (request->ranks_per_node)
        place_ranks(estimate, request->ranks_per_node);
    for (int link = 0; link < LINK_KINDS && request->eager_limits[link] >= 0; link++) {
        int64_t limit = profile->links[link].eager_limit = request->eager_limits[link];
        g_string_append_printf(settings, link ? " inside a node and %s between" : "; eager limit %s",
                               limit == INT64_MAX ? "unlimited" : text_size((double)limit).text);
    }
    if (request->added_latency > 0)
        g_string_append_printf(settings, "; %s added to each message",
                               text_duration(request->added_latency).text);
    if (request->parallel_progress)
        g_string_append(settings, "; parallel progress");
    if (request->regions)
        g_string_append_printf(settings, "; regions of %s", text_printable(request->regions).text);
    g_string_prepend(settings, request->ideal ? "a network that costs nothing"
                               : request->transport
                                   ? text_format("%.100s (%s)", text_printable(request->transport).text,
                                                 origin_names[profile->origin])
                                         .text
                                   : profile->description);
    pace_apply(&estimate->pace, estimate->model, estimate->scale);
    SAY("Target: %s\n", settings->str);
    return (struct network){profile, request->added_latency, 1, request->parallel_progress || request->ideal};
}

/* What would otherwise make the estimate quietly mean less than it seems to. */
static void note_limits(const struct estimate *estimate)
{
    const struct profile *profile = &estimate->profile;
    const struct matched_summary *summary = &estimate->trace->summary;
    bool one_node = estimate->model->node_count == 1, given = estimate->request->transport;
    if (given && one_node && profile->has_link[LINK_INSIDE] && profile->has_link[LINK_BETWEEN] &&
        profile->origin == ORIGIN_NOMINAL)
        SAY("Note: all ranks are on one node, so the network between nodes is not used; see --target-ppn\n");
    if (given && !one_node && !profile->has_link[LINK_BETWEEN])
        SAY("Note: the profile has no [between], so its [inside] is used between nodes too\n");
    if (summary->unmatched_sends || summary->unmatched_receives)
        SAY("Note: %s sends and %s receives are unmatched, and never wait in the estimate\n",
            text_count(summary->unmatched_sends).text, text_count(summary->unmatched_receives).text);
    if (estimate->reader->counts[MATCHED_UNFINISHED])
        SAY("Note: the run is unfinished, so the estimate is of its recorded part\n");
}

/* What the new times do not change is taken from the input, which knows more of it. */
static bool summarise(struct estimate *estimate, GError **error)
{
    static const enum matched_table unchanged[] = {MATCHED_UNMATCHED, MATCHED_UNFINISHED,
                                                   MATCHED_OPEN_REQUEST};
    struct trace *trace = estimate->trace;
    struct matched_summary *summary = &trace->summary;
    trace->tables[MATCHED_RANK].size = trace->tables[MATCHED_STATISTIC].size = 0;
    summary->estimate = g_string_chunk_insert(trace->strings, estimate->settings->str);
    summary->ideal_time = 0;
    summary->load_balance = summary->communication_efficiency = NAN;
    summary->serialisation_efficiency = summary->transfer_efficiency = NAN;
    links_exchange(trace);
    analyses_summarise(trace);
    for (size_t i = 0; i < G_N_ELEMENTS(unchanged); i++)
        if (!load_table(trace, estimate->reader, unchanged[i], error))
            return false;
    if (estimate->request->analyses)
        analyses_explain(trace);
    return true;
}

static bool retime(struct estimate *estimate, const struct network *network, GError **error)
{
    int64_t run_time;
    progress_stage("re-timing");
    if (!estimate->is_played) {
        retime_note_events(estimate->model);
        if (!retime_play(estimate->model, network, &run_time, error))
            return false;
    }
    retime_store(estimate->model);
    g_clear_pointer(&estimate->model, model_free);
    return true;
}

static bool write_estimate(struct estimate *estimate, const struct network *network, GError **error)
{
    struct trace *trace = estimate->trace;
    struct outline measured = outline_take(trace, &estimate->pace), estimated = {0};
    bool good = retime(estimate, network, error) && summarise(estimate, error);
    if (good)
        estimated = outline_take(trace, &estimate->pace);
    good = good && trace_write(trace, estimate->output, estimate->request->compress, error);
    progress_end();
    if (good && process_self == 0) {
        compare_print(trace, &estimate->pace, &measured, &estimated);
        printf("\nWrote %s\n", estimate->output);
    }
    outline_free(&measured);
    outline_free(&estimated);
    return good;
}

static bool run(struct estimate *estimate, GError **error)
{
    const struct request *request = estimate->request;
    if (!exchange_agree(read_inputs(estimate, error), error) || !load(estimate, error) ||
        (!request->transport && !request->ideal && !calibrate(estimate, error)))
        return false;
    struct network network = apply_what_ifs(estimate);
    note_limits(estimate);
    progress_end();
    return request->sweep ? sweep_print(estimate->model, &network, request->sweep, error)
                          : write_estimate(estimate, &network, error);
}

bool estimate_run(const struct request *request, GError **error)
{
    g_autofree struct estimate *estimate = g_new0(struct estimate, 1);
    estimate->request = request;
    estimate->settings = g_string_new("");
    bool good = run(estimate, error);
    progress_end();
    g_clear_pointer(&estimate->model, model_free);
    pace_free(&estimate->pace);
    trace_free(estimate->trace);
    g_clear_pointer(&estimate->regions, g_array_unref);
    g_clear_pointer(&estimate->reader, matched_reader_close);
    g_string_free(estimate->settings, TRUE);
    g_free(estimate->input);
    g_free(estimate->output);
    return good;
}
