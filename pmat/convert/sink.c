#include "pmat/convert/sink.h"

#include <errno.h>
#include <glib/gstdio.h>

#include "analyses/support/tool.h"

#define NUMBER_BYTES 24

struct sink *sink_open(const char *path, GError **error)
{
    g_autofree char *folder = path ? g_path_get_dirname(path) : NULL;
    char *staging = path ? staging_new(folder, error) : NULL;
    if (path && !staging)
        return NULL;
    struct sink *sink = g_new0(struct sink, 1);
    sink->path = path ? path : "standard output";
    sink->staging = staging;
    sink->temporary = path ? g_build_filename(staging, "text", NULL) : NULL;
    sink->file = path ? g_fopen(sink->temporary, "wb") : stdout;
    sink->failure = sink->file ? 0 : errno;
    sink->next = sink->buffer;
    return sink;
}

bool sink_check(const struct sink *sink, GError **error)
{
    return !sink->failure || tool_fail(error, "%s: cannot write: %s", sink->path, g_strerror(sink->failure));
}

void sink_flush(struct sink *sink, const char *bytes, size_t size)
{
    size_t used = (size_t)(sink->next - sink->buffer);
    if (!sink->failure &&
        (fwrite(sink->buffer, 1, used, sink->file) != used || fwrite(bytes, 1, size, sink->file) != size))
        sink->failure = errno;
    sink->next = sink->buffer;
}

bool sink_close(struct sink *sink, bool keep, GError **error)
{
    sink_flush(sink, "", 0);
    if (sink->file && (sink->staging ? fclose(sink->file) : fflush(sink->file)) != 0 && !sink->failure)
        sink->failure = errno;
    keep = keep && sink_check(sink, error) &&
           (!sink->staging || file_rename(sink->temporary, sink->path, error));
    g_clear_pointer(&sink->staging, staging_free);
    g_free(sink->temporary);
    g_free(sink);
    return keep;
}

static uint64_t magnitude(int64_t value)
{
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

/* Writes the sign, and leaves room for any number. */
static char *begin_number(struct sink *sink, int64_t value)
{
    if (sink->buffer + SINK_BYTES - sink->next < NUMBER_BYTES)
        sink_flush(sink, "", 0);
    *sink->next = '-';
    return sink->next + (value < 0);
}

static char *put_digits(char *text, uint64_t value, size_t least)
{
    size_t length = 1;
    for (uint64_t power = 10; length < 19 && value >= power; power *= 10)
        length++;
    char *end = text + MAX(length, least), *next = end;
    for (; next - text >= 2; value /= 100) {
        unsigned pair = (unsigned)(value % 100);
        *--next = (char)('0' + pair % 10);
        *--next = (char)('0' + pair / 10);
    }
    if (next > text)
        *text = (char)('0' + value);
    return end;
}

void sink_integer(struct sink *sink, int64_t value)
{
    sink->next = put_digits(begin_number(sink, value), magnitude(value), 1);
}

void sink_thousandths(struct sink *sink, int64_t value)
{
    char *point = put_digits(begin_number(sink, value), magnitude(value) / 1000, 1);
    *point = '.';
    sink->next = put_digits(point + 1, magnitude(value) % 1000, 3);
}
