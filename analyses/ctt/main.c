/* ctt: lists a run's calls straight from its per-rank files. */
#include "analyses/ctt/output.h"
#include "analyses/ctt/selection.h"

#define DEFAULT_ENTRIES 10
#define DEFAULT_CALLS 20
#define MAX_CALLS 100000
#define NOT_GIVEN G_MININT

static struct {
    char *ranks, **functions, **symbols;
    int most, run;
    gboolean calls, csv, diff;
} given = {.most = NOT_GIVEN};

static const GOptionEntry entries[] = {
    {"ranks", 'r', 0, G_OPTION_ARG_FILENAME, &given.ranks,
     "Only these ranks: 0,1,8-15, or fs for the fastest and slowest, or all", "LIST"},
    {"functions", 'f', 0, G_OPTION_ARG_FILENAME_ARRAY, &given.functions,
     "Only these functions, globs or layers: allreduce,MPI_Wait*,user", "LIST"},
    {"max", 'm', 0, G_OPTION_ARG_INT, &given.most,
     "The most entries for a function (default: 10, or all in CSV); 0 is all", "N"},
    {"calls", 0, 0, G_OPTION_ARG_NONE, &given.calls,
     "List the longest single calls: 20 in all, or -m for each function", NULL},
    {"csv", 0, 0, G_OPTION_ARG_NONE, &given.csv, "Print CSV, with times in nanoseconds", NULL},
    {"diff", 0, 0, G_OPTION_ARG_NONE, &given.diff, "Compare the runs A and B, each a FOLDER or FOLDER/MASK",
     NULL},
    RUN_OPTION(&given.run),
    SYMBOLS_OPTION(&given.symbols),
    {0}};

static const struct tool ctt = {
    .name = "ctt",
    .parameters = "[TRACE | --diff A B]",
    .summary = "Lists a run's calls by function and call stack, with each rank's count and durations, most "
               "time first.\n"
               "It reads the per-rank files, so mat need not have run. TRACE is a FOLDER or FOLDER/MASK.",
    .entries = entries};

static bool check_options(const struct tool_options *options, GError **error)
{
    size_t count = g_strv_length(options->arguments);
    if (given.diff && (count != 2 || given.calls))
        return tool_fail(error, "--diff takes two runs, each a FOLDER or FOLDER/MASK, and no --calls");
    if (!given.diff && count > 1)
        return tool_fail(error, "unexpected argument '%s'; to compare two runs, use --diff",
                         options->arguments[1]);
    if (given.most != NOT_GIVEN && given.most < 0)
        return tool_fail(error, "-m %d is negative", given.most);
    if (given.calls && (given.most == 0 || given.most > MAX_CALLS))
        return tool_fail(error, "with --calls, -m is from 1 to %d; tconv lists all events", MAX_CALLS);
    return true;
}

static struct tool_options locate(const struct tool_options *options, const char *argument)
{
    struct tool_options place = *options;
    if (!argument)
        return place;
    g_autofree char *path = g_path_is_absolute(argument) || g_str_equal(options->input, ".")
                                ? g_strdup(argument)
                                : g_build_filename(options->input, argument, NULL);
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        place.input = g_intern_string(path);
    else
        tool_split_input(path, NULL, &place);
    return place;
}

static struct profile *read_run(const struct tool_options *place, int which, const struct query *query,
                                GError **error)
{
    g_autoptr(Run) run = selection_find(place, which, given.ranks, error);
    return run ? profile_read(run, query, error) : NULL;
}

static bool check_found(size_t functions, GError **error)
{
    return functions || !given.functions ||
           tool_fail(error, "-f chose no calls; it takes names, globs and layers, separated by commas");
}

static bool compare(const struct tool_options *options, const struct query *query,
                    const struct output *output, GError **error)
{
    struct tool_options first = locate(options, options->arguments[0]),
                        second = locate(options, options->arguments[1]);
    bool same = first.input == second.input && first.mask == second.mask; /* both are interned */
    if (same && given.run == 0)
        tool_note("A and B are the same run; --run 1 takes the one before it as A");
    g_autoptr(Profile) before = read_run(&first, given.run, query, error);
    g_autoptr(Profile) after = before ? read_run(&second, same ? 0 : given.run, query, error) : NULL;
    if (!after || !check_found(before->functions->len + after->functions->len, error))
        return false;
    output_difference(before, after, output);
    return true;
}

static bool list(const struct tool_options *options, const struct query *query, const struct output *output,
                 GError **error)
{
    struct tool_options place = locate(options, options->arguments[0]);
    g_autoptr(Profile) profile = read_run(&place, given.run, query, error);
    if (!profile || !check_found(profile->functions->len, error))
        return false;
    if (!given.calls)
        return output_listing(profile, output, error);
    if (profile->statistics_only)
        return tool_fail(error, "--calls needs events, and this run kept statistics only");
    output_calls(profile, output);
    return true;
}

static bool answer(const struct tool_options *options, GError **error)
{
    g_autofree char *functions = given.functions ? g_strjoinv(",", given.functions) : NULL;
    bool limited = given.most != NOT_GIVEN;
    size_t most = limited       ? (size_t)given.most
                  : given.calls ? DEFAULT_CALLS
                  : given.csv   ? 0
                                : DEFAULT_ENTRIES;
    const struct query query = {.functions = functions,
                                .longest = given.calls ? most : 0,
                                .by_rank = !given.calls && !given.diff,
                                .whole_stacks = !given.diff,
                                .symbols = symbols_new((const char *const *)given.symbols)};
    const struct output output = {given.csv, given.ranks != NULL, most ? most : SIZE_MAX,
                                  limited ? SIZE_MAX : DEFAULT_CALLS};
    bool good = (given.diff ? compare : list)(options, &query, &output, error) && tool_flush(stdout, error);
    tool_note(symbols_warnings(query.symbols));
    symbols_free(query.symbols);
    return good;
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    struct tool_options options;
    bool good = tool_parse(&ctt, argc, argv, &options, &error) &&
                (options.answered || (check_options(&options, &error) && answer(&options, &error)));
    return good ? 0 : tool_complain(error);
}
