/* ctt --calls: the longest single calls. */
#include <inttypes.h>

#include "analyses/ctt/output.h"
#include "analyses/support/grid.h"

static void put_csv(const GArray *calls)
{
    puts(OUTPUT_CSV_PLACE ",rank,thread,start_ns,duration_ns,bytes,peer,unfinished");
    for (size_t i = 0; i < calls->len; i++) {
        const struct long_call *call = &g_array_index(calls, struct long_call, i);
        g_autoptr(GString) place = g_string_new(NULL);
        output_append_place(place, call->function, call->stack);
        printf("%s,%d,%u,%" PRId64 ",%" PRId64 ",%" PRId64 ",%d,%d\n", place->str, call->rank, call->thread,
               call->start, call->duration, call->bytes, call->peer, call->unfinished);
    }
}

static void put_text(const GArray *calls)
{
    struct grid *grid = grid_new("Duration|<Function|Rank|Thread|Start|Bytes|Peer|<Where");
    for (size_t i = 0; i < calls->len; i++) {
        const struct long_call *call = &g_array_index(calls, struct long_call, i);
        g_autofree char *stack = output_stack(call->stack);
        grid_add(grid,
                 text_format("%s%s", call->unfinished ? ">" : "", text_duration((double)call->duration).text)
                     .text);
        grid_add(grid, text_symbol(call->function->name, 40).text);
        grid_add(grid, text_format("%d", call->rank).text);
        grid_add(grid, call->thread ? text_format("%u", call->thread).text : "");
        grid_add(grid, text_duration((double)call->start).text);
        grid_add(grid, call->bytes ? text_size((double)call->bytes).text : "");
        grid_add(grid, call->peer >= 0 ? text_format("%d", call->peer).text : "");
        grid_add(grid, stack);
    }
    grid_finish(grid, stdout, OUTPUT_WIDTH);
}

void output_calls(const struct profile *profile, const struct output *output)
{
    g_autoptr(GArray) calls = g_array_new(FALSE, FALSE, sizeof(struct long_call));
    for (size_t i = 0; i < profile->functions->len; i++) {
        const struct function *function = profile->functions->pdata[i];
        g_array_append_vals(calls, function->calls->data, function->calls->len);
    }
    g_array_sort(calls, long_call_compare);
    g_array_set_size(calls, (guint)MIN(calls->len, output->calls));
    if (output->csv) {
        put_csv(calls);
    } else {
        output_put_title("", profile);
        put_text(calls);
    }
}
