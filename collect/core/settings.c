#include "collect/core/settings.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "collect/format/totals.h"

#define MAX_MASK 160
#define MAX_PATH 1000
#define MAX_COMPARED 64

#define DESCRIBE(name, type, initial, most, help) {#name, type, initial, most, help},
const struct setting_description setting_descriptions[SET_COUNT] = {SETTINGS(DESCRIBE)};
struct setting_value settings[SET_COUNT];
const struct optional_layer optional_layers[OPTIONAL_COUNT] = {
    {"collectives", "transport"}, {"transport", "transport"}, {"openmp", "openmp"}, {"gpu", "gpu"}};

size_t list_next(const char **text, size_t length)
{
    *text += length;
    *text += strspn(*text, LIST_SEPARATORS);
    return strcspn(*text, LIST_SEPARATORS);
}

static int folded(char letter)
{
    return letter == '-' ? '_' : toupper((unsigned char)letter);
}

size_t name_distance(const char *typed, size_t length, const char *known)
{
    size_t row[MAX_COMPARED + 1];
    length = length < MAX_COMPARED ? length : MAX_COMPARED;
    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (; *known; known++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            size_t replace = diagonal + (folded(typed[i - 1]) != folded(*known));
            size_t skip = (row[i] < row[i - 1] ? row[i] : row[i - 1]) + 1;
            diagonal = row[i];
            row[i] = replace < skip ? replace : skip;
        }
    }
    return row[length];
}

enum setting setting_find(const char *name, size_t length, enum setting *nearest)
{
    size_t least = SIZE_MAX;
    *nearest = 0;
    for (int setting = 0; setting < SET_COUNT; setting++) {
        const char *known = setting_descriptions[setting].name;
        size_t distance = name_distance(name, length, known);
        /* INCLUDE is nearer to INCLUDE_EVENTS than to FILE. */
        if (distance > 2 && length > 2 && length + distance == strlen(known))
            distance = 2;
        if (distance < least) {
            least = distance;
            *nearest = setting;
        }
    }
    return least == 0 ? *nearest : SET_COUNT;
}

static bool parse_switch(const char *text, int64_t *number, struct format_error *error)
{
    static const char *const words[] = {"0", "1", "no", "yes", "off", "on", "false", "true", "n", "y"};
    size_t least = SIZE_MAX, nearest = 0;
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        size_t distance = name_distance(text, strlen(text), words[i]);
        if (distance < least) {
            least = distance;
            nearest = i;
        }
    }
    if (least)
        return format_fail(error, "'%s' is neither 0 nor 1; the nearest valid value is '%s'", text,
                           isdigit((unsigned char)*text) && *text != '0' ? "1" : words[nearest]);
    *number = (int64_t)(nearest % 2);
    return true;
}

static bool parse_number(const char *text, int64_t most, int64_t *number, struct format_error *error)
{
    char *end;
    errno = 0;
    int64_t value = strtoll(text, &end, 10);
    if (*end || errno || value < 0 || value > most)
        return format_fail(error, "'%s' is not a whole number in range; the nearest valid value is %" PRId64,
                           text,
                           value < 0      ? 0
                           : value > most ? most
                                          : value);
    *number = value;
    return true;
}

static bool check_levels(const char *text, struct format_error *error)
{
    for (size_t length = 0; (length = list_next(&text, length));) {
        char *end;
        if (strtol(text, &end, 10) == 0 || end != text + length)
            return format_fail(error, "'%.*s' is not a level; write, say, 1,3", (int)length, text);
    }
    return true;
}

static bool parse_layers(const char *text, int64_t *number, struct format_error *error)
{
    *number = 0;
    for (size_t length = 0; (length = list_next(&text, length));) {
        int64_t bits = name_distance(text, length, "all") == 0 ? (1 << OPTIONAL_COUNT) - 1 : 0;
        for (int layer = 0; layer < OPTIONAL_COUNT; layer++)
            bits |= (name_distance(text, length, optional_layers[layer].name) == 0) << layer;
        if (!bits)
            return format_fail(error,
                               "'%.*s' is not a layer; write collectives, transport, openmp, gpu or all",
                               (int)length, text);
        *number |= bits;
    }
    return true;
}

bool setting_parse(enum setting setting, const char *text, int64_t *number, struct format_error *error)
{
    const struct setting_description *description = &setting_descriptions[setting];
    struct size_bins bins;
    switch (description->type) {
    case TYPE_SWITCH:
        return parse_switch(text, number, error);
    case TYPE_NUMBER:
        return parse_number(text, description->most, number, error);
    case TYPE_NAME:
        if (strchr(text, '/'))
            return format_fail(error, "'%s' has a folder in it; give that in " SETTING_PREFIX "DIR", text);
        return strlen(text) <= MAX_MASK || format_fail(error, "it is longer than %d bytes", MAX_MASK);
    case TYPE_PATH:
        return strlen(text) <= MAX_PATH || format_fail(error, "it is longer than %d bytes", MAX_PATH);
    case TYPE_LEVELS:
        return check_levels(text, error);
    case TYPE_LAYERS:
        return parse_layers(text, number, error);
    case TYPE_SIZES:
        return size_bins_parse(&bins, text, error);
    default:
        return true;
    }
}

char *setting_trim(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    return length ? strndup(text, length) : NULL;
}

static void load_variable(const char *variable, void (*report)(const char *problem))
{
    const char *name = variable + strlen(SETTING_PREFIX), *equals = strchr(variable, '=');
    char problem[2048];
    if (!equals)
        return;
    enum setting nearest, setting = setting_find(name, (size_t)(equals - name), &nearest);
    if (setting == SET_COUNT) {
        snprintf(problem, sizeof problem, "%.*s is not a setting; the nearest is " SETTING_PREFIX "%s",
                 (int)(equals - variable), variable, setting_descriptions[nearest].name);
        report(problem);
        return;
    }
    struct format_error error;
    struct setting_value value = {setting_trim(equals + 1), 0, true};
    if (value.text && setting_parse(setting, value.text, &value.number, &error)) {
        settings[setting] = value;
    } else if (value.text) {
        snprintf(problem, sizeof problem, SETTING_PREFIX "%s is ignored: %s",
                 setting_descriptions[setting].name, error.text);
        report(problem);
        free((char *)value.text);
    }
}

void settings_load(void (*report)(const char *problem))
{
    for (int setting = 0; setting < SET_COUNT; setting++) {
        const char *initial = setting_descriptions[setting].initial;
        settings[setting] = (struct setting_value){initial, strtoll(initial, NULL, 10), false};
    }
    for (char **variable = environ; variable && *variable; variable++)
        if (strncasecmp(*variable, SETTING_PREFIX, strlen(SETTING_PREFIX)) == 0)
            load_variable(*variable, report);
}
