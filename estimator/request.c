#include "estimator/request.h"

#include "analyses/support/resources.h"
#include "estimator/key_file.h"
#include "estimator/quantity.h"

/* The option parser's callbacks get no context of their own. */
static struct request parsed = {.eager_limits = {-1, -1}, .cpi_scale = 1};

static bool parse_eager_limits(const char *text, GError **error)
{
    g_auto(GStrv) items = g_strsplit(text, ",", LINK_KINDS);
    if (!items[0])
        return tool_fail(error, "a size is missing");
    /* "65,536" must not become two limits. */
    if (items[1] && strlen(items[1]) == 3 && strspn(items[1], "0123456789") == 3 &&
        strspn(items[0], "0123456789") == strlen(items[0]))
        return tool_fail(error, "\"%s\" may be one size or two; leave out the comma, or give each a unit",
                         text);
    return quantity_parse_limit(items[0], &parsed.eager_limits[LINK_INSIDE], error) &&
           quantity_parse_limit(items[items[1] != NULL], &parsed.eager_limits[LINK_BETWEEN], error);
}

static bool parse_count(const char *text, int *count, GError **error)
{
    guint64 number = 0;
    bool good = g_ascii_string_to_unsigned(text, 10, 1, TRACE_MAX_RANKS, &number, error);
    *count = (int)number;
    return good;
}

static bool parse_sweep(const char *text, GError **error)
{
    int choice = text ? key_choose("sweep", text, (const char *[]){"latency", "bandwidth", NULL}, error) : 0;
    parsed.sweep = (enum sweep)(SWEEP_LATENCY + choice);
    return choice >= 0;
}

static gboolean parse_option(const char *name, const char *text, G_GNUC_UNUSED void *data, GError **error)
{
    bool good =
        key_equal(name, "add-latency")       ? quantity_parse_delay(text, &parsed.added_latency, error)
        : key_equal(name, "target-cpu-freq") ? quantity_parse_frequency(text, &parsed.target_frequency, error)
        : key_equal(name, "source-cpu-freq") ? quantity_parse_frequency(text, &parsed.source_frequency, error)
        : key_equal(name, "cpi-scale")       ? quantity_parse_factor(text, &parsed.cpi_scale, error)
        : key_equal(name, "target-ppn")      ? parse_count(text, &parsed.ranks_per_node, error)
        : key_equal(name, "sweep")           ? parse_sweep(text, error)
                                             : parse_eager_limits(text, error);
    if (!good)
        g_prefix_error(error, "%s: ", name);
    return good;
}

static bool check(const struct request *request, GError **error)
{
    if (request->measure_file)
        return tool_fail(error, "--measure FILE takes no other option");
    if (request->options.arguments[0] && request->options.arguments[1])
        return tool_fail(error, "unexpected argument '%s'; give one trace, and a profile with -t",
                         request->options.arguments[1]);
    if (request->ideal && request->transport)
        return tool_fail(error, "--ideal and --transport-file each choose the network; give one");
    if (request->fit_file && (request->ideal || request->transport))
        return tool_fail(error, "-g fits a profile to the trace; give another network in a second run");
    if (request->source_frequency > 0 && request->target_frequency == 0)
        return tool_fail(error, "--source-cpu-freq is of use only with --target-cpu-freq");
    return true;
}

bool request_only_calibrates(const struct request *request)
{
    return !request->transport && !request->ideal && !request->regions && !request->parallel_progress &&
           request->eager_limits[LINK_INSIDE] < 0 && request->target_frequency == 0 &&
           request->cpi_scale == 1 && request->added_latency == 0 && !request->ranks_per_node &&
           !request->sweep;
}

bool request_parse(struct request *request, int argc, char **argv, GError **error)
{
    gboolean lists = FALSE, ideal = FALSE, progress = FALSE, analyses = FALSE, compress = FALSE;
    // clang-format off
#define FILE_OPTION(name, letter, field, value, help) {name, letter, 0, G_OPTION_ARG_FILENAME, (void *)&parsed.field, help, value}
#define PARSED(name, letter, flags, value, help) {name, letter, flags, G_OPTION_ARG_CALLBACK, (void *)parse_option, help, value}
#define SWITCH(name, letter, flag, help) {name, letter, 0, G_OPTION_ARG_NONE, &(flag), help, NULL}
    const GOptionEntry entries[] = {
        FILE_OPTION("transport-file", 't', transport, "PROFILE", "The target's network: a file or a shipped name (default: fitted to the trace)"),
        SWITCH("ideal", 0, ideal, "A network that costs nothing"),
        PARSED("add-latency", 0, 0, "TIME", "Add this to every message between two ranks"),
        PARSED("eager-limit", 'e', 0, "SIZE[,SIZE]", "The largest eager message; if two, inside and between nodes"),
        SWITCH("parallel-progress", 0, progress, "Transfers advance outside MPI calls"),
        PARSED("target-ppn", 0, 0, "N", "Put N consecutive ranks on each node"),
        PARSED("target-cpu-freq", 0, 0, "FREQUENCY", "The target's cores, such as 3.2GHz"),
        PARSED("source-cpu-freq", 0, 0, "FREQUENCY", "The traced cores (default: the rate of their cycle counter)"),
        PARSED("CPI-scale", 0, 0, "FACTOR", "The target's cycles per instruction over the source's; 0.5 is twice as fast"),
        PARSED("cpi-scale", 0, G_OPTION_FLAG_HIDDEN, "FACTOR", ""),
        FILE_OPTION("regions", 'u', regions, "FILE", "Estimate these regions, with their speed-ups; urpu writes the file"),
        PARSED("sweep", 0, G_OPTION_FLAG_OPTIONAL_ARG, "latency|bandwidth", "Print the run time against one of them, and write no trace"),
        FILE_OPTION("generate", 'g', fit_file, "FILE", "Write the profile that is fitted to the trace"),
        FILE_OPTION("measure", 0, measure_file, "FILE", "Under mpiexec -n 2, measure a profile of this transport"),
        SWITCH("list-profiles", 0, lists, "List the shipped profiles"),
        SWITCH("analyse", 'a', analyses, "Also find the estimate's waits, critical path and overview, as mat does"),
        SWITCH("compress", 'z', compress, "Compress the estimated trace"),
        resources_memory_option, resources_tmp_option, {0}};
    // clang-format on
    const struct tool tool = {.name = "pet",
                              .parameters = "[MATCHED_FILE]",
                              .summary =
                                  "Estimates a traced run on another system, and writes the estimated trace.",
                              .output = "estimate",
                              .entries = entries,
                              .silent = process_self != 0};
    if (!tool_parse(&tool, argc, argv, &parsed.options, error))
        return false;
    *request = parsed;
    request->lists_profiles = lists;
    request->ideal = ideal;
    request->parallel_progress = progress;
    request->analyses = analyses;
    request->compress = compress;
    return check(request, error);
}
