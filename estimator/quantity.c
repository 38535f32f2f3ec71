#include "estimator/quantity.h"

#include <math.h>
#include <string.h>

#include "analyses/support/tool.h"
#include "estimator/key_file.h"

#define MAX_DELAY 60e9
#define LEAST_BANDWIDTH 1e-6 /* 1 kB/s */

/* Returns the unit, without spaces. The number is 0 unless it is positive and finite. */
static struct text split_number(const char *text, double *number)
{
    char *rest;
    *number = g_ascii_strtod(text, &rest);
    if (!isfinite(*number) || *number < 0)
        *number = 0;
    struct text unit = {{0}};
    for (size_t length = 0; *rest && length < sizeof unit.text - 1; rest++)
        if (!g_ascii_isspace(*rest))
            unit.text[length++] = *rest;
    return unit;
}

static double take_prefix(const char **unit)
{
    static const char prefixes[] = "kmgt";
    const char *prefix = **unit ? strchr(prefixes, g_ascii_tolower(**unit)) : NULL;
    if (!prefix)
        return 1;
    bool binary = g_ascii_tolower((*unit)[1]) == 'i';
    *unit += 1 + binary;
    return pow(binary ? 1024 : 1000, (double)(prefix - prefixes + 1));
}

static bool is_one_of(const char *unit, const char *const *spellings)
{
    g_autofree char *lower = g_ascii_strdown(unit, -1);
    return g_strv_contains(spellings, lower);
}

bool quantity_parse_bandwidth(const char *text, double *bandwidth, GError **error)
{
    static const char *const bits[] = {"bit/s", "bits/s", "bit/sec", "bits/sec", NULL};
    static const char *const bytes[] = {"byte/s", "bytes/s", "byte/sec", "bytes/sec", NULL};
    static const char *const either[] = {"b/s", "bps", "b/sec", NULL};
    *bandwidth = INFINITY;
    if (key_equal(text, "unlimited"))
        return true;
    struct text whole = split_number(text, bandwidth);
    const char *unit = whole.text;
    *bandwidth *= take_prefix(&unit) / 1e9;
    bool is_short = is_one_of(unit, either);
    if (!is_short && !is_one_of(unit, bits) && !is_one_of(unit, bytes))
        return tool_fail(error, "\"%s\" is not a bandwidth, such as 200Gb/s or 12.5GB/s",
                         text_printable(text).text);
    /* Only the case tells bits from bytes, and it says nothing if all is typed in one case. */
    if (is_short && (*unit == 'b' ? strchr("mgt", whole.text[0]) != NULL : strchr(unit, 'S') != NULL))
        return tool_fail(error, "\"%s\" may be bits or bytes; write Gb/s or Gbit/s, GB/s or Gbyte/s",
                         text_printable(text).text);
    if (is_short ? *unit == 'b' : is_one_of(unit, bits))
        *bandwidth /= 8;
    return *bandwidth >= LEAST_BANDWIDTH ||
           tool_fail(error, "\"%s\" is too low a bandwidth: the least is 1kB/s", text_printable(text).text);
}

struct text quantity_bandwidth(double bandwidth)
{
    struct text text = {"unlimited"};
    if (isfinite(bandwidth))
        g_snprintf(text.text, sizeof text.text, bandwidth >= 1 ? "%.4gGB/s" : "%.4gMB/s",
                   bandwidth >= 1 ? bandwidth : MAX(bandwidth, 2 * LEAST_BANDWIDTH) * 1e3);
    return text;
}

bool quantity_parse_factor(const char *text, double *factor, GError **error)
{
    struct text unit = split_number(text, factor);
    return (is_one_of(unit.text, (const char *[]){"", "x", "\u00d7", NULL}) && *factor >= 1e-6 &&
            *factor <= 1e6) ||
           tool_fail(error, "\"%s\" is not a factor between 1e-6 and 1e6, such as 3 or 0.5",
                     text_printable(text).text);
}

bool quantity_parse_frequency(const char *text, double *frequency, GError **error)
{
    struct text whole = split_number(text, frequency);
    const char *unit = whole.text;
    *frequency *= take_prefix(&unit) / 1e9;
    return (key_equal(unit, "hz") && *frequency >= 1e-3 && *frequency <= 1e3) ||
           tool_fail(error, "\"%s\" is not a core's frequency, such as 3.2GHz", text_printable(text).text);
}

bool quantity_parse_delay(const char *text, double *nanoseconds, GError **error)
{
    return text_parse_duration(text, nanoseconds, error) &&
           (*nanoseconds <= MAX_DELAY ||
            tool_fail(error, "\"%s\" is too long: the most is 60s", text_printable(text).text));
}

bool quantity_parse_limit(const char *text, int64_t *bytes, GError **error)
{
    *bytes = INT64_MAX;
    return key_equal(text, "unlimited") || text_parse_size(text, bytes, error);
}
