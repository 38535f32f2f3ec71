#include "estimator/compare.h"

#include "analyses/support/sort.h"
#include "analyses/support/text.h"

#define FUNCTIONS_SHOWN 10
#define NAME_WIDTH 36 /* a longer name gets a line of its own */

struct outline outline_take(const struct trace *trace, const struct pace *pace)
{
    int64_t sums[2] = {0};
    EACH_RANK(rank, trace) {
        sums[0] += rank->row.mpi_time;
        sums[1] += rank->row.useful_time;
    }
    exchange_reduce(sums, G_N_ELEMENTS(sums), REDUCE_SUM);
    size_t count = trace->function_count;
    int64_t *calls = g_new0(int64_t, 2 * count + 1);
    COLUMN_EACH(const struct matched_statistic, row, &trace->tables[MATCHED_STATISTIC])
        if (row->function >= 0) {
            calls[row->function] += row->count;
            calls[count + (size_t)row->function] += row->time;
        }
    exchange_reduce(calls, 2 * count, REDUCE_SUM);
    return (struct outline){trace->summary.run_time, sums[0], sums[1], calls, calls + count,
                            pace_times(pace, trace)};
}

void outline_free(struct outline *outline)
{
    g_free(outline->calls);
    g_free(outline->region_times);
}

static void print_heading(const char *heading, const char *last)
{
    printf("\n%-*s %11s %11s %10s%s%s\n", NAME_WIDTH, heading, "measured", "estimated", "change",
           *last ? "  " : "", last);
}

static void print_row(const char *name, int64_t measured, int64_t estimated, double ranks, const char *last)
{
    struct text change = measured > 0
                             ? text_format("%+.2f%%", 100 * ((double)estimated / (double)measured - 1))
                             : text_format("-");
    struct text label = text_printable(name);
    if (strlen(label.text) > NAME_WIDTH) {
        puts(label.text);
        *label.text = '\0';
    }
    printf("%-*s %11s %11s %10s%s%s\n", NAME_WIDTH, label.text, text_duration((double)measured / ranks).text,
           text_duration((double)estimated / ranks).text, change.text, *last ? "  " : "", last);
}

/* Start-up and Finalize lie outside the wall time, and are kept as they were. */
static void print_functions(const struct trace *trace, const struct outline *measured,
                            const struct outline *estimated)
{
    struct column order = {0};
    for (size_t i = 0; i < trace->function_count; i++) {
        const char *name = TRACE_ROWS(trace, FUNCTION, function)[i].name;
        if (trace->function_layers[i] == LAYER_MPI && estimated->calls[i] &&
            !g_str_has_prefix(name, "MPI_Init") && strcmp(name, "MPI_Finalize") != 0)
            *COLUMN_ADD(&order, struct sort_item) =
                (struct sort_item){-MAX(measured->function_times[i], estimated->function_times[i]), i};
    }
    sort_items(&order);
    if (order.size)
        print_heading("Function, mean of a rank", "calls");
    order.size = MIN(order.size, FUNCTIONS_SHOWN * sizeof(struct sort_item));
    COLUMN_EACH(const struct sort_item, item, &order)
        print_row(TRACE_ROWS(trace, FUNCTION, function)[item->index].name,
                  measured->function_times[item->index], estimated->function_times[item->index], trace->size,
                  text_count(estimated->calls[item->index]).text);
    column_free(&order);
}

void compare_print(const struct trace *trace, const struct pace *pace, const struct outline *measured,
                   const struct outline *estimated)
{
    print_heading("", "");
    print_row("Wall time", measured->run_time, estimated->run_time, 1, "");
    print_row("MPI time, mean of a rank", measured->mpi_time, estimated->mpi_time, trace->size, "");
    print_row("Useful time, mean of a rank", measured->useful_time, estimated->useful_time, trace->size, "");
    print_functions(trace, measured, estimated);
    if (!pace->regions)
        return;
    print_heading("Region, mean of a rank", "speed-up");
    for (guint i = 0; i < pace->regions->len; i++) {
        const struct region *region = &g_array_index(pace->regions, struct region, i);
        print_row(region->title, measured->region_times[i], estimated->region_times[i], trace->size,
                  region->speed_up == 1 ? "" : text_format("%gx", region->speed_up).text);
    }
}
