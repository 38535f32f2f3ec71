#include "analyses/ctt/output.h"

#include "analyses/support/grid.h"

#define SYMBOL_WIDTH 70

void output_put_title(const char *prefix, const struct profile *profile)
{
    const GArray *ranks = profile->ranks;
    g_autofree char *title = g_strdup_printf(
        "%s%s%s%s of %d, %s a rank%s%s", prefix, text_printable(profile->program).text,
        *profile->program ? ": " : "", text_named_ranks((const int32_t *)ranks->data, ranks->len).text,
        profile->size, text_duration((double)profile->wall_time / ranks->len).text,
        profile->unfinished ? ", unfinished" : "", profile->statistics_only ? ", statistics only" : "");
    grid_put_heading(stdout, title);
    putchar('\n');
}

struct text output_frame(const struct frame *frame)
{
    if (!frame)
        return text_format("?");
    const struct place *place = &frame->place;
    struct text where = text_place(NULL, place->file, place->line, *frame->module ? frame->module : "?",
                                   (int64_t)frame->offset);
    return *place->symbol ? text_format("%s in %s", where.text, text_symbol(place->symbol, SYMBOL_WIDTH).text)
                          : where;
}

char *output_stack(const struct frame *stack)
{
    GString *text = g_string_new(NULL);
    for (const struct frame *frame = stack; frame; frame = frame->caller)
        g_string_append_printf(text, "%s%s", frame == stack ? "" : " < ", output_frame(frame).text);
    return g_string_free(text, FALSE);
}

void output_append_place(GString *line, const struct function *function, const struct frame *stack)
{
    g_autofree char *frames = output_stack(stack);
    text_append_csv(line, function->name);
    g_string_append_printf(line, ",%s,", function->layer);
    text_append_csv(line, stack ? stack->place.symbol : "");
    g_string_append_c(line, ',');
    text_append_csv(line, stack ? stack->place.file : "");
    g_string_append_printf(line, ",%d,", stack ? stack->place.line : 0);
    text_append_csv(line, frames);
}
