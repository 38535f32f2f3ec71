/* The report as one screen of text: the verdict, how the time divides, the tables, and then the trace itself.
 */
#include <math.h>
#include <string.h>

#include "analyses/report.h"
#include "analyses/report/digest.h"
#include "analyses/report/page.h"
#include "analyses/support/grid.h"

#define FINDINGS_SHOWN 5
#define ROWS_SHOWN 5
#define FEW_SHOWN 3

static void put_title(FILE *file, const json_t *root)
{
    g_autoptr(GString) title = g_string_new(page_name(root, "program").text);
    page_join(title, ": ", "%s on %s, %s", text_counted(page_integer(root, "ranks"), "rank").text,
              text_counted(page_integer(root, "nodes"), "node").text, page_duration(root, "run_time").text);
    if (page_length(root, "ranks_incomplete"))
        g_string_append(title, " recorded");
    if (isfinite(page_real(root, "mpi_share")))
        page_join(title, ", ", "%s in MPI", page_percent(root, "mpi_share").text);
    grid_put_heading(file, title->str);
    fputs("\n\n", file);
    if (*page_string(root, "estimate"))
        page_put(file, "Estimate", "not measured, but re-timed by pet for %s", page_string(root, "estimate"));
    if (*page_string(root, "extract"))
        page_put(file, "Extract", "only %s", page_string(root, "extract"));
}

static void put_findings(FILE *file, const json_t *root)
{
    size_t count = MIN(page_length(root, "findings"), FINDINGS_SHOWN);
    for (size_t i = 0; i < count; i++)
        page_put(file, text_format("Finding %zu", i + 1).text, "%s",
                 page_string(page_item(root, "findings", i), "text"));
    if (count)
        return;
    if (page_flag(root, "healthy"))
        page_put(file, "Findings",
                 "None: this run is healthy. No wait or communication takes much of its time.");
    else if (page_flag(root, "analysed"))
        page_put(file, "Findings", "None in the part that was recorded.");
    else if (page_flag(root, "statistics_only"))
        page_put(file, "Findings", "Not sought: the trace holds statistics only, without events.");
    else
        page_put(file, "Findings",
                 "Not sought: the trace was only matched. Run without -m for the analyses.");
}

static void put_efficiencies(FILE *file, const json_t *root)
{
    if (!isfinite(page_real(root, "load_balance")))
        return;
    g_autoptr(GString) line = g_string_new(NULL);
    page_join(line, "", "load balance %s, communication %s", page_percent(root, "load_balance").text,
              page_percent(root, "communication_efficiency").text);
    if (isfinite(page_real(root, "transfer_efficiency")))
        page_join(line, " ", "(serialisation %s, transfer %s)",
                  page_percent(root, "serialisation_efficiency").text,
                  page_percent(root, "transfer_efficiency").text);
    page_put(file, "Efficiency", "%s", line->str);
}

static void put_waits(FILE *file, const json_t *root)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t i = 0; i < MIN(page_length(root, "waits"), FEW_SHOWN); i++) {
        const json_t *wait = page_item(root, "waits", i);
        page_join(line, ", ", "%s %s", page_name(wait, "state").text, page_percent(wait, "share").text);
    }
    if (page_real(root, "wait_share") > 1)
        page_put(file, "Waiting", "%s on all threads, most of it %s", page_duration(root, "wait_time").text,
                 page_name(page_item(root, "waits", 0), "state").text);
    else if (line->len)
        page_put(file, "Waiting", "%s of the run: %s", page_percent(root, "wait_share").text, line->str);
}

static void put_critical_path(FILE *file, const json_t *root)
{
    const json_t *path = json_object_get(root, "critical_path"), *top = page_item(path, "sites", 0);
    double total = page_real(path, "time");
    if (!top || total <= 0)
        return;
    const json_t *site = json_object_get(top, "site");
    double computation = page_real(top, "computation"), inside = page_real(top, "mpi_time");
    g_autoptr(GString) line = g_string_new(text_percent(MAX(computation, inside) / total).text);
    if (json_is_null(site))
        page_join(line, " ", "of the critical path is computation after the last call");
    else
        page_join(line, " ", "of the critical path is %s %s", inside > computation ? "in" : "before",
                  page_call(site).text);
    if (page_real(top, "rank_time") > (computation + inside) / 2 && page_integer(root, "ranks") > 1)
        page_join(line, ", ", "mostly on rank %d", (int)page_integer(top, "rank"));
    page_put(file, "Critical", "%s", line->str);
}

static void put_extremes(FILE *file, const json_t *root, const char *label, const char *ranks,
                         const char *nodes)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t i = 0; i < page_length(root, ranks); i++) {
        const json_t *rank = page_item(root, ranks, i);
        page_join(line, ", ", i ? "rank %d (%s)" : "rank %d (%s of computation)",
                  (int)page_integer(rank, "rank"), page_duration(rank, "useful_time").text);
    }
    if (page_integer(root, "nodes") > 1)
        page_join(line, "; ", "node %s", page_name(page_item(root, nodes, 0), "node").text);
    page_put(file, label, "%s", line->str);
}

static bool is_listed(const json_t *function, enum trace_layer layer)
{
    return trace_layer_named(page_string(function, "layer")) == layer &&
           isfinite(page_real(function, "share"));
}

/* Shares are of the run, unless threads, or calls that outlast a killed rank, add up to more than that. */
static double whole_time(const json_t *root)
{
    double time = 0;
    for (size_t i = 0; i < page_length(root, "functions"); i++)
        if (is_listed(page_item(root, "functions", i), LAYER_MPI))
            time += page_real(page_item(root, "functions", i), "time");
    return fmax(time, page_real(root, "wall_time"));
}

static struct grid *start_calls(const json_t *root, const char *first, const char *last)
{
    const char *share = whole_time(root) > page_real(root, "wall_time") ? "Of MPI" : "Of run";
    return grid_new(text_format("%s|Calls|Time|%s|Waiting|%s", first, share, last).text);
}

static void add_calls(struct grid *grid, const json_t *root, const json_t *row)
{
    grid_add(grid, page_name(row, "function").text);
    grid_add(grid, text_count(page_integer(row, "count")).text);
    grid_add(grid, page_duration(row, "time").text);
    grid_add(grid, text_percent(page_real(row, "time") / whole_time(root)).text);
    grid_add(grid, page_integer(row, "wait") ? page_duration(row, "wait").text : "");
}

/* Leaves room for the section on a run that did not finish. */
static size_t rows_shown(const json_t *root)
{
    return page_length(root, "unfinished") ? FEW_SHOWN : ROWS_SHOWN;
}

static void put_functions(FILE *file, const json_t *root)
{
    struct grid *grid = start_calls(root, "<Function", "Bytes");
    for (size_t i = 0, shown = 0; i < page_length(root, "functions") && shown < rows_shown(root); i++) {
        const json_t *row = page_item(root, "functions", i);
        if (!is_listed(row, LAYER_MPI))
            continue;
        add_calls(grid, root, row);
        grid_add(grid, page_integer(row, "bytes") ? text_size(page_real(row, "bytes")).text : "");
        shown++;
    }
    grid_finish(grid, file, PAGE_WIDTH);
}

/* A caller usually shares the namespace of the function that it calls. */
static const char *without_shared_scope(const char *caller, const char *callee)
{
    const char *scope = strstr(caller, "::");
    return scope && strncmp(caller, callee, (size_t)(scope - caller) + 2) == 0 ? scope + 2 : caller;
}

static void put_sites(FILE *file, const json_t *root)
{
    struct grid *grid = start_calls(root, "<Call site", "<Where");
    for (size_t i = 0; i < MIN(page_length(root, "sites"), rows_shown(root)); i++) {
        const json_t *row = page_item(root, "sites", i), *site = json_object_get(row, "site");
        g_autoptr(GString) where = g_string_new(page_place(site).text);
        if (page_integer(site, "line") > 0 && *page_string(site, "symbol"))
            page_join(where, " in ", "%s", page_name(site, "symbol").text);
        for (size_t frame = 0; frame < page_length(site, "callers"); frame++)
            page_join(where, " < ", "%s",
                      without_shared_scope(page_place(page_item(site, "callers", frame)).text, where->str));
        add_calls(grid, root, row);
        grid_add(grid, where->str);
    }
    grid_finish(grid, file, PAGE_WIDTH);
}

static void put_regions(FILE *file, const json_t *root)
{
    static const char *const keys[] = {"load_balance", "communication_efficiency", "serialisation_efficiency",
                                       "transfer_efficiency"};
    struct grid *grid = grid_new("<Region|Time|Balance|Communication|Serialisation|Transfer");
    for (size_t i = 0; i < MIN(page_length(root, "regions"), FEW_SHOWN); i++) {
        const json_t *row = page_item(root, "regions", i);
        grid_add(grid, page_name(row, "function").text);
        grid_add(grid, page_duration(row, "run_time").text);
        for (size_t key = 0; key < G_N_ELEMENTS(keys); key++)
            grid_add(grid, page_percent(row, keys[key]).text);
    }
    grid_finish(grid, file, PAGE_WIDTH);
}

static void put_layer(FILE *file, const json_t *root, const char *label, enum trace_layer layer)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t i = 0, shown = 0; i < page_length(root, "functions") && shown < FEW_SHOWN; i++) {
        const json_t *row = page_item(root, "functions", i);
        if (!is_listed(row, layer))
            continue;
        page_join(line, ", ", "%s %s", page_name(row, "function").text, page_duration(row, "time").text);
        shown++;
    }
    if (line->len)
        page_put(file, label, "%s", line->str);
}

static void put_threads(FILE *file, const json_t *root)
{
    for (size_t i = 0; i < MIN(page_length(root, "openmp_regions"), FEW_SHOWN); i++) {
        const json_t *region = page_item(root, "openmp_regions", i);
        page_put(file, i ? "" : "Threads",
                 "%s: imbalance %s (%s of the slowest thread's work), most on rank %d thread %d",
                 page_place(json_object_get(region, "site")).text, page_duration(region, "imbalance").text,
                 page_percent(region, "imbalance_share").text, (int)page_integer(region, "rank"),
                 (int)page_integer(region, "thread"));
    }
}

static void put_clocks(FILE *file, const json_t *root)
{
    double offset = 0, drift = 0, uncertainty = -1;
    int64_t unbounded = 0;
    for (size_t i = 0; i < page_length(root, "clocks"); i++) {
        const json_t *node = page_item(root, "clocks", i);
        offset = fmax(offset, fabs(page_real(node, "clock_offset")));
        drift = fmax(drift, fabs(page_real(node, "clock_drift")));
        uncertainty = fmax(uncertainty, page_real(node, "clock_uncertainty"));
        unbounded += page_integer(node, "clock_uncertainty") < 0;
    }
    g_autoptr(GString) line = g_string_new(NULL);
    if (offset > 0 || drift > 0 || uncertainty > 0)
        page_join(line, "", "corrected by up to %s and %.1f ppm, with an uncertainty of %s",
                  text_duration(offset).text, drift, text_duration(fmax(uncertainty, 0)).text);
    else if (page_length(root, "clocks"))
        page_join(line, "", "not corrected");
    if (unbounded && !page_flag(root, "statistics_only"))
        page_join(line, "; ", "no traffic bounds the offset of %s", text_counted(unbounded, "node").text);
    if (page_integer(root, "repaired_events"))
        page_join(line, "; ", "%s moved by up to %s, so that no receive ends before its send",
                  text_counted(page_integer(root, "repaired_events"), "call").text,
                  page_duration(root, "largest_repair").text);
    if (line->len)
        page_put(file, "Clocks", "%s", line->str);
}

static void put_counters(FILE *file, const json_t *root)
{
    for (size_t i = 0; i < MIN(page_length(root, "counters"), TRACE_MAX_COUNTERS); i++) {
        const json_t *counter = page_item(root, "counters", i);
        g_autoptr(GString) line = g_string_new(NULL);
        page_join(line, "", "%s: %s inside calls", page_name(counter, "name").text,
                  text_count(page_integer(counter, "inside")).text);
        if (!page_flag(root, "statistics_only"))
            page_join(line, ", ", "%s between them", text_count(page_integer(counter, "between")).text);
        page_put(file, i ? "" : "Counters", "%s", line->str);
    }
}

static void put_trace(FILE *file, const json_t *root)
{
    g_autoptr(GString) filters = g_string_new(NULL);
    const char *name;
    json_t *value;
    json_object_foreach(json_object_get(root, "filters"), name, value) page_join(
        filters, ", ", "%s=%s", name, text_shortened(json_string_value(value), PAGE_WIDTH / 2).text);
    g_autoptr(GString) line = g_string_new(text_counted(page_integer(root, "calls"), "call").text);
    if (page_integer(root, "trace_bytes"))
        page_join(line, " in ", "%s", text_size(page_real(root, "trace_bytes")).text);
    page_join(line, "; ", "estimated overhead %s", page_percent(root, "overhead_share").text);
    page_put(file, "Trace", "%s%s", line->str, filters->len ? "" : "; no filters");
    if (filters->len)
        page_put(file, "Filters", "%s", filters->str);
}

static void put_advice(FILE *file, const json_t *root)
{
    const json_t *site = json_object_get(page_item(root, "sites", 0), "site");
    if (*page_string(site, "module") && page_integer(site, "line") == 0) {
        g_autofree char *name = g_path_get_basename(page_string(site, "module"));
        page_put(file, "Symbols", "%s gives no source lines; build it with -g, or see --symbols", name);
    }
    page_put(file, "File", "%s%s", page_string(root, "file"),
             page_integer(root, "events") ? ", for gtv, pet and h5py" : "");
}

static void put_costs(FILE *file, const json_t *root)
{
    fputc('\n', file);
    put_efficiencies(file, root);
    put_waits(file, root);
    put_critical_path(file, root);
    if (page_length(root, "slowest_ranks")) {
        put_extremes(file, root, "Slowest", "slowest_ranks", "slowest_nodes");
        put_extremes(file, root, "Fastest", "fastest_ranks", "fastest_nodes");
    }
    put_functions(file, root);
    put_sites(file, root);
    put_regions(file, root);
}

void digest_print(const json_t *root, FILE *file)
{
    put_title(file, root);
    put_findings(file, root);
    page_put_unfinished(file, root);
    if (page_length(root, "cycles") == 0 || page_integer(root, "run_time") >= REPORT_BRIEF_RUN)
        put_costs(file, root);
    fputc('\n', file);
    if (page_length(root, "regions") == 0)
        put_layer(file, root, "Regions", LAYER_USER);
    put_layer(file, root, "OpenMP", LAYER_OPENMP);
    put_threads(file, root);
    put_layer(file, root, "GPU", LAYER_GPU);
    put_layer(file, root, "Transport", LAYER_TRANSPORT);
    if (!page_flag(root, "statistics_only"))
        page_put_messages(file, root);
    put_clocks(file, root);
    put_counters(file, root);
    put_trace(file, root);
    put_advice(file, root);
}
