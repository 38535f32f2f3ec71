/* ctt's main listing: functions, their call stacks, and each rank's figures, all by time consumed. */
#include <inttypes.h>
#include <string.h>

#include "analyses/ctt/output.h"
#include "analyses/support/grid.h"

#define MANY_RANKS 8 /* of more, the text shows only the ends */
#define END_RANKS 3

static void put_csv_heading(const struct profile *profile)
{
    fputs(OUTPUT_CSV_PLACE ",rank,count,time_ns,least_ns,most_ns,bytes", stdout);
    for (size_t i = 0; i < 2 * (size_t)profile->counters->len; i++) {
        g_autofree char *name = g_strconcat(profile->counters->pdata[i / 2], i % 2 ? " before" : "", NULL);
        putchar(',');
        text_put_csv(stdout, name);
    }
    putchar('\n');
}

static void put_csv_entry(const struct profile *profile, const struct function *function,
                          const struct entry *entry, const GArray *rows)
{
    g_autoptr(GString) place = g_string_new(NULL);
    output_append_place(place, function, entry->stack);
    for (size_t i = 0; i < rows->len; i++) {
        const struct figures *row = &g_array_index(rows, struct figures, i);
        printf("%s,%d,%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64, place->str, row->rank,
               row->count, row->time, row->least, row->most, row->bytes);
        for (size_t counter = 0; counter < 2 * (size_t)profile->counters->len; counter++)
            printf(",%" PRId64, row->counters[counter]);
        putchar('\n');
    }
}

static struct text share_of(const struct function *function, int64_t time, int64_t wall_time)
{
    return wall_time > 0 && !function_bounds_run(function->name)
               ? text_percent((double)time / (double)wall_time)
               : text_format("-");
}

static void put_row(const struct profile *profile, const struct function *function, const char *label,
                    const struct figures *row, int64_t wall_time)
{
    printf("  %10s %14s %9s %6s %9s %9s %9s %10s", label, text_count(row->count).text,
           text_duration((double)row->time).text, share_of(function, row->time, wall_time).text,
           text_duration((double)row->time / (double)MAX(row->count, 1)).text,
           text_duration((double)row->least).text, text_duration((double)row->most).text,
           row->bytes ? text_size((double)row->bytes).text : "-");
    for (size_t i = 0; i < 2 * (size_t)profile->counters->len; i += profile->statistics_only ? 2 : 1)
        printf(" %18s", text_count(row->counters[i]).text);
    putchar('\n');
}

static void put_function_heading(const struct profile *profile, const struct function *function)
{
    bool plain = trace_layer_named(function->layer) == LAYER_MPI;
    g_autofree char *name = text_printable_copy(function->name);
    putchar('\n');
    grid_put_heading(stdout, name);
    printf("%s: %s, %s", plain ? "" : text_format(" (%s)", function->layer).text,
           text_counted(function->sum.count, "call").text, text_duration((double)function->sum.time).text);
    struct text share = share_of(function, function->sum.time, profile->wall_time);
    if (strcmp(share.text, "-") != 0 && function->sum.time <= profile->wall_time) /* threads can pass it */
        printf(", %s of the run", share.text);
    printf("\n  %10s %14s %9s %6s %9s %9s %9s %10s", "Rank", "Calls", "Time", "Share", "Mean", "Least",
           "Most", "Bytes");
    for (size_t i = 0; i < profile->counters->len; i++)
        printf(profile->statistics_only ? " %18s" : " %18s             before",
               text_shortened(profile->counters->pdata[i], 18).text);
    putchar('\n');
}

static void put_text_entry(const struct profile *profile, const struct function *function,
                           const struct entry *entry, const GArray *rows, bool every_rank)
{
    for (const struct frame *frame = entry->stack; frame; frame = frame->caller)
        printf(frame == entry->stack ? "  at %s\n" : "     from %s\n", output_frame(frame).text);
    if (!entry->stack && function->entries->len > 1)
        puts("  at an unknown site");
    for (size_t i = 0; i < rows->len; i++) {
        const struct figures *row = &g_array_index(rows, struct figures, i);
        if (every_rank || rows->len <= MANY_RANKS || i < END_RANKS || i >= rows->len - END_RANKS)
            put_row(profile, function, text_format("%d", row->rank).text, row, row->wall_time);
        else if (i == END_RANKS)
            printf("  %10s (%s more ranks; -r all lists them)\n", "...",
                   text_count(rows->len - 2 * END_RANKS).text);
    }
    if (rows->len > 1)
        put_row(profile, function, "all", &entry->sum, profile->wall_time);
}

static bool put_function(struct profile *profile, const struct function *function,
                         const struct output *output, GError **error)
{
    if (!output->csv)
        put_function_heading(profile, function);
    size_t shown = MIN(function->entries->len, output->entries);
    for (size_t i = 0; i < shown; i++) {
        const struct entry *entry = function->entries->pdata[i];
        g_autoptr(GArray) rows = profile_rows(profile, entry, error);
        if (!rows)
            return false;
        if (output->csv)
            put_csv_entry(profile, function, entry, rows);
        else
            put_text_entry(profile, function, entry, rows, output->every_rank);
    }
    int64_t rest = 0;
    for (size_t i = shown; i < function->entries->len; i++)
        rest += ((const struct entry *)function->entries->pdata[i])->sum.time;
    if (!output->csv && shown < function->entries->len)
        printf("  and %s in %zu more; -m 0 lists them\n", text_duration((double)rest).text,
               function->entries->len - shown);
    return true;
}

bool output_listing(struct profile *profile, const struct output *output, GError **error)
{
    if (output->csv)
        put_csv_heading(profile);
    else
        output_put_title("", profile);
    for (size_t i = 0; i < profile->functions->len; i++)
        if (!put_function(profile, profile->functions->pdata[i], output, error))
            return false;
    return true;
}
