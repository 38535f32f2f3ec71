/* Buffered text output to a file or to stdout, with integers formatted far faster than by printf. */
#pragma once

#include <string.h>

#include "pmat/convert/files.h"

#define SINK_BYTES (1U << 18)

struct sink {
    const char *path;
    char *staging, *temporary;
    FILE *file;
    int failure; /* the first errno */
    char *next;
    char buffer[SINK_BYTES];
};

/* A null path is stdout. */
struct sink *sink_open(const char *path, GError **error);

/* Fails if a write has failed. */
bool sink_check(const struct sink *sink, GError **error);

/* Frees the sink. The file gets its name only if `keep` is true and all went well, which is the result. */
bool sink_close(struct sink *sink, bool keep, GError **error);

/* Writes out the buffer, and then these bytes. */
void sink_flush(struct sink *sink, const char *bytes, size_t size);

static inline void sink_bytes(struct sink *sink, const char *bytes, size_t size)
{
    if (size > (size_t)(sink->buffer + SINK_BYTES - sink->next)) {
        sink_flush(sink, bytes, size);
    } else {
        memcpy(sink->next, bytes, size);
        sink->next += size;
    }
}

static inline void sink_text(struct sink *sink, const char *text)
{
    sink_bytes(sink, text, strlen(text));
}

void sink_integer(struct sink *sink, int64_t value);

/* The value over 1000, with three decimals. */
void sink_thousandths(struct sink *sink, int64_t value);
