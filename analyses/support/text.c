#include "analyses/support/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analyses/support/tool.h"

#define ELLIPSIS "..."
#define NAME_WIDTH 40
#define RANKS_WIDTH 40 /* of a list of ranks, before it is cut short */

struct unit {
    const char *name;
    double factor;
};

struct text text_format(const char *format, ...)
{
    struct text result;
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    const char *end;
    g_utf8_validate(result.text, -1, &end);
    result.text[end - result.text] = '\0';
    return result;
}

/* With a point, whatever locale the viewer has set. */
static struct text decimal(double value, int places, const char *separator, const char *unit)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    const char format[] = {'%', '.', (char)('0' + places), 'f', '\0'};
    return text_format("%s%s%s", g_ascii_formatd(digits, sizeof digits, format, value), separator, unit);
}

struct text text_duration(double nanoseconds)
{
    static const struct unit units[] = {{"ns", 1},  {"us", 1e3},   {"ms", 1e6},
                                        {"s", 1e9}, {"min", 6e10}, {"h", 36e11}};
    size_t unit = 0;
    while (unit + 1 < G_N_ELEMENTS(units) &&
           fabs(nanoseconds) / units[unit].factor >= (unit == 4 ? 180 : 999.5))
        unit++;
    double value = nanoseconds / units[unit].factor;
    int places = unit == 0 || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    return decimal(value, places, " ", units[unit].name);
}

struct text text_size(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;
    for (; unit + 1 < G_N_ELEMENTS(units) && fabs(bytes) >= 1023.5; unit++)
        bytes /= 1024;
    return decimal(bytes, unit > 0 && fabs(bytes) < 99.95, " ", units[unit]);
}

struct text text_count(int64_t count)
{
    struct text digits = text_format("%" PRId64, count), result = {""};
    char *next = result.text;
    for (const char *digit = digits.text; *digit; digit++) {
        if (digit > digits.text && digit[-1] != '-' && strlen(digit) % 3 == 0)
            *next++ = ',';
        *next++ = *digit;
    }
    return result;
}

struct text text_counted(int64_t count, const char *noun)
{
    return text_format("%s %s%s", text_count(count).text, text_shortened(noun, NAME_WIDTH).text,
                       count == 1 ? "" : "s");
}

struct text text_percent(double share)
{
    if (!isfinite(share))
        return text_format("-");
    if (share > 0 && share < 0.0005)
        return text_format("<0.1%%");
    bool near_an_end = (share != 0 && fabs(share) < 0.0995) || (share >= 0.995 && share < 0.9995);
    return decimal(100 * share, near_an_end, "", "%");
}

struct text text_ranks(const int32_t *ranks, size_t count)
{
    struct text result = {""};
    for (size_t first = 0, last; first < count; first = last + 1) {
        for (last = first; last + 1 < count && ranks[last + 1] == ranks[last] + 1;)
            last++;
        if (strlen(result.text) > RANKS_WIDTH)
            return text_format("%s," ELLIPSIS " (%zu ranks)", result.text, count);
        result = text_format("%s%s%d", result.text, first ? "," : "", ranks[first]);
        if (last > first)
            result = text_format("%s-%d", result.text, ranks[last]);
    }
    return result;
}

struct text text_named_ranks(const int32_t *ranks, size_t count)
{
    return text_format("rank%s %s", count == 1 ? "" : "s", text_ranks(ranks, count).text);
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

struct text text_place(const char *symbol, const char *file, int line, const char *module, int64_t address)
{
    const int width = 100;
    if (file && *file && line > 0)
        return text_format("%s:%d", text_shortened(base_name(file), width).text, line);
    if (symbol && *symbol)
        return text_symbol(symbol, width);
    if (module && *module)
        return text_format("%s+0x%" PRIx64, text_shortened(base_name(module), width).text, (uint64_t)address);
    return text_format("?");
}

struct text text_call(const char *function, struct text place)
{
    struct text name = text_symbol(function, NAME_WIDTH);
    return strcmp(place.text, "?") == 0 ? name : text_format("%s (%s)", name.text, place.text);
}

/* Format characters can reverse the text that follows them. */
static bool is_printable(gunichar character)
{
    GUnicodeType type = g_unichar_type(character);
    return type != G_UNICODE_CONTROL && type != G_UNICODE_FORMAT && type != G_UNICODE_LINE_SEPARATOR &&
           type != G_UNICODE_PARAGRAPH_SEPARATOR;
}

char *text_printable_copy(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text ? text : "", -1);
    GString *result = g_string_new(NULL);
    for (const char *next = valid; *next; next = g_utf8_next_char(next)) {
        gunichar character = g_utf8_get_char(next);
        g_string_append_unichar(result, is_printable(character) ? character : '?');
    }
    return g_string_free(result, FALSE);
}

struct text text_shortened(const char *text, int width)
{
    g_autofree char *printable = text_printable_copy(text);
    const size_t room = sizeof(struct text) - sizeof ELLIPSIS;
    if (g_utf8_strlen(printable, -1) <= width && strlen(printable) < sizeof(struct text))
        return text_format("%s", printable);
    const char *end = printable;
    for (int kept = (int)strlen(ELLIPSIS);
         kept < width && (size_t)(g_utf8_next_char(end) - printable) <= room; kept++)
        end = g_utf8_next_char(end);
    return text_format("%.*s" ELLIPSIS, (int)(end - printable), printable);
}

struct text text_printable(const char *text)
{
    return text_shortened(text, sizeof(struct text));
}

struct text text_symbol(const char *symbol, int width)
{
    const char *end = strrchr(symbol, ')');
    for (int depth = 1; end && depth > 0;) {
        end = end > symbol ? end - 1 : NULL;
        depth += end ? (*end == ')') - (*end == '(') : 0;
    }
    bool has_parameters = end && end > symbol && end[-1] != ' ' &&
                          (g_str_has_suffix(symbol, ")") || g_str_has_suffix(symbol, ") const"));
    g_autofree char *name = has_parameters ? g_strndup(symbol, (size_t)(end - symbol)) : g_strdup(symbol);
    return text_shortened(name, width);
}

/* A number that is not negative, and then one of the units, which end with a null name. */
static bool parse_quantity(const char *text, const struct unit *units, double *value)
{
    char *end;
    *value = g_ascii_strtod(text, &end);
    g_autofree char *name = g_strstrip(g_strdup(end));
    for (; end != text && units->name; units++) {
        if (g_ascii_strcasecmp(name, units->name) == 0 || (*value == 0 && !*name)) {
            *value *= units->factor;
            return *value >= 0 && *value < 0x1p62;
        }
    }
    return false;
}

bool text_parse_duration(const char *text, double *nanoseconds, GError **error)
{
    static const struct unit units[] = {{"ns", 1},    {"us", 1e3}, {"\u00b5s", 1e3}, {"\u03bcs", 1e3},
                                        {"ms", 1e6},  {"s", 1e9},  {"sec", 1e9},     {"min", 6e10},
                                        {"h", 36e11}, {NULL, 0}};
    return parse_quantity(text, units, nanoseconds) ||
           tool_fail(error,
                     "'%s' is not a duration; write a number and ns, us, ms, s, min or h, such as 1.5us",
                     text_printable(text).text);
}

bool text_parse_size(const char *text, int64_t *bytes, GError **error)
{
    static const struct unit units[] = {{"", 1},         {"b", 1},        {"k", 0x1p10},   {"kb", 0x1p10},
                                        {"kib", 0x1p10}, {"m", 0x1p20},   {"mb", 0x1p20},  {"mib", 0x1p20},
                                        {"g", 0x1p30},   {"gb", 0x1p30},  {"gib", 0x1p30}, {"t", 0x1p40},
                                        {"tb", 0x1p40},  {"tib", 0x1p40}, {NULL, 0}};
    double value;
    if (!parse_quantity(text, units, &value))
        return tool_fail(error, "'%s' is not a size; write, say, 512, 64k or 2GiB",
                         text_printable(text).text);
    *bytes = (int64_t)(value + 0.5);
    return true;
}

#define SPACES " \t\r\n"

static const char *parse_rank(const char *text, uint64_t *rank)
{
    char *end;
    text += strspn(text, SPACES);
    *rank = g_ascii_strtoull(text, &end, 10);
    return g_ascii_isdigit(*text) ? end + strspn(end, SPACES) : NULL;
}

struct rank_range {
    uint64_t first, last;
};

static int compare_ranges(const void *left, const void *right)
{
    return COMPARE(((const struct rank_range *)left)->first, ((const struct rank_range *)right)->first);
}

static bool parse_ranges(const char *text, int32_t size, GArray *ranges, GError **error)
{
    const char *next = text;
    while (next && *(next += strspn(next, SPACES ",;"))) {
        struct rank_range range;
        next = parse_rank(next, &range.first);
        range.last = range.first;
        if (next && *next == '-')
            next = parse_rank(next + 1, &range.last);
        if (range.last < range.first)
            next = NULL;
        if (next && range.last >= (uint64_t)size)
            return tool_fail(error, "'%s' goes past the last rank, which is %d", text_printable(text).text,
                             size - 1);
        g_array_append_val(ranges, range);
    }
    return (next && ranges->len > 0) ||
           tool_fail(error, "'%s' is not a list of ranks; write, say, 0,1,8-15", text_printable(text).text);
}

GArray *text_parse_ranks(const char *text, int32_t size, GError **error)
{
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(struct rank_range));
    if (!parse_ranges(text, size, ranges, error))
        return NULL;
    g_array_sort(ranges, compare_ranges);
    GArray *ranks = g_array_new(FALSE, FALSE, sizeof(int32_t));
    int32_t rank = 0;
    for (size_t i = 0; i < ranges->len; i++) {
        const struct rank_range *range = &g_array_index(ranges, struct rank_range, i);
        for (rank = MAX(rank, (int32_t)range->first); rank <= (int32_t)range->last; rank++)
            g_array_append_val(ranks, rank);
    }
    return ranks;
}

void text_append_csv(GString *line, const char *text)
{
    g_autofree char *printable = text_printable_copy(text);
    char first = printable[strspn(printable, " ")];
    g_string_append(line, first && strchr("=+-@", first) ? "\"'" : "\"");
    for (const char *next = printable; *next; next++) {
        if (*next == '"')
            g_string_append_c(line, '"');
        g_string_append_c(line, *next);
    }
    g_string_append_c(line, '"');
}

void text_put_csv(FILE *file, const char *text)
{
    g_autoptr(GString) field = g_string_new(NULL);
    text_append_csv(field, text);
    fputs(field->str, file);
}
