#include "analyses/report/page.h"

#include <math.h>
#include <string.h>

#include "analyses/support/grid.h"

#define LABEL_WIDTH 12
#define NAME_WIDTH 40

double page_real(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

int64_t page_integer(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

const char *page_string(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

size_t page_length(const json_t *object, const char *key)
{
    return json_array_size(json_object_get(object, key));
}

const json_t *page_item(const json_t *object, const char *key, size_t index)
{
    return json_array_get(json_object_get(object, key), index);
}

bool page_flag(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

struct text page_name(const json_t *object, const char *key)
{
    return text_symbol(page_string(object, key), NAME_WIDTH);
}

struct text page_duration(const json_t *object, const char *key)
{
    return text_duration((double)page_integer(object, key));
}

struct text page_percent(const json_t *object, const char *key)
{
    return text_percent(page_real(object, key));
}

struct text page_ranks(const json_t *object, const char *key)
{
    size_t count = page_length(object, key);
    g_autofree int32_t *ranks = g_new(int32_t, count);
    for (size_t i = 0; i < count; i++)
        ranks[i] = (int32_t)json_integer_value(page_item(object, key, i));
    return text_named_ranks(ranks, count);
}

struct text page_place(const json_t *site)
{
    return text_place(page_string(site, "symbol"), page_string(site, "file"), (int)page_integer(site, "line"),
                      page_string(site, "module"), page_integer(site, "address"));
}

struct text page_call(const json_t *site)
{
    return text_call(page_string(site, "function"), page_place(site));
}

/* A unit stays on the line of its number. */
static bool may_break_at(const char *space, const char *start)
{
    return *space == ' ' && space > start && !g_ascii_isdigit(space[-1]);
}

static const char *end_of_line(const char *text)
{
    const char *next = text, *space = NULL;
    for (int width = LABEL_WIDTH; *next && width < PAGE_WIDTH; width++) {
        next = g_utf8_next_char(next);
        space = may_break_at(next, text) ? next : space;
    }
    return *next && space ? space : next;
}

void page_put(FILE *file, const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *text = text_printable_copy(raw);
    if (*label)
        grid_put_heading(file, label);
    int indent = LABEL_WIDTH - (int)strlen(label);
    for (const char *line = text, *end; *line; line = end + strspn(end, " ")) {
        end = end_of_line(line);
        fprintf(file, "%*s%.*s\n", indent, "", (int)(end - line), line);
        indent = LABEL_WIDTH;
    }
}

void page_join(GString *list, const char *separator, const char *format, ...)
{
    if (list->len)
        g_string_append(list, separator);
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(list, format, arguments);
    va_end(arguments);
}
