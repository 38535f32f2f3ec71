#include "collect/format/summary.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "collect/format/names.h"
#include "collect/format/reader.h"
#include "collect/format/totals.h"

struct columns {
    struct size_bins bins;
    size_t counters;
};

/* Quoted, and with an apostrophe where a spreadsheet would otherwise see a formula. */
static void put_text(FILE *file, const char *text)
{
    fputs(*text && strchr("=+-@\t\r", *text) ? ",\"'" : ",\"", file);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', file);
        fputc(*text, file);
    }
    fputc('"', file);
}

static void put_heading(FILE *file, const struct rank_reader *reader, struct columns *columns)
{
    struct format_error ignored;
    struct size_bins *bins = &columns->bins;
    size_bins_parse(bins, rank_reader_setting(reader, SETTING_BOUNDARIES, 0), &ignored);
    fputs("rank,function,count,time_ns,least_ns,most_ns,bytes", file);
    for (size_t i = 0; i < bins->count; i++)
        fprintf(file, ",sizes_to_%" PRId64, bins->boundaries[i]);
    fprintf(file, ",sizes_over_%" PRId64, bins->boundaries[bins->count - 1]);
    const char *name;
    while (columns->counters < TRACE_MAX_COUNTERS &&
           (name = rank_reader_setting(reader, SETTING_COUNTER, columns->counters))) {
        put_text(file, name);
        columns->counters++;
    }
    fputc('\n', file);
}

static void put_rank(FILE *file, const struct rank_reader *reader, const struct columns *columns)
{
    const struct trace_header *header = &reader->header;
    double tick = (double)(header->last_steady - header->first_steady) /
                  (double)(header->last_ticks - header->first_ticks);
    for (size_t i = 0; i < reader->counts[TABLE_TOTAL]; i++) {
        const struct trace_total *total = &reader->totals[i];
        if (total->count == 0)
            continue;
        fprintf(file, "%d", header->rank);
        put_text(file, reader->functions[i].name);
        fprintf(file, ",%" PRId64 ",%.0f,%.0f,%.0f,%" PRId64, total->count, (double)total->time * tick,
                (double)total->least * tick, (double)total->most * tick, total->bytes);
        for (size_t bin = 0; bin <= columns->bins.count; bin++)
            fprintf(file, ",%" PRId64, total->sizes[bin]);
        for (size_t counter = 0; counter < columns->counters; counter++)
            fprintf(file, ",%" PRId64, total->counters[counter]);
        fputc('\n', file);
    }
}

static bool put_ranks(FILE *file, const char *const *paths, size_t count, struct format_error *error)
{
    struct columns columns = {0};
    for (size_t i = 0; i < count; i++) {
        if (!paths[i])
            continue;
        struct rank_reader *reader = rank_reader_open(paths[i], error);
        if (!reader)
            return false;
        if (columns.bins.count == 0)
            put_heading(file, reader, &columns);
        put_rank(file, reader, &columns);
        rank_reader_close(reader);
    }
    return true;
}

bool summary_write(const char *const *paths, size_t count, const char *path, struct format_error *error)
{
    char temporary[NAME_SIZE + 128], host[72] = "";
    gethostname(host, sizeof host - 1); /* ranks on two nodes may finish at once */
    snprintf(temporary, sizeof temporary, "%s.%s-%ld.tmp", path, host, (long)getpid());
    FILE *file = fopen(temporary, "w");
    if (!file)
        return format_fail(error, "%s: %s", path, strerror(errno));
    bool good = put_ranks(file, paths, count, error), written = !ferror(file);
    written = fclose(file) == 0 && written;
    if (good && !(written && rename(temporary, path) == 0))
        good = format_fail(error, "%s: %s", path, strerror(errno));
    if (!good)
        unlink(temporary);
    return good;
}
