/* tractor-write JOURNAL FOLDER/MASK: the collector runs this at the end, so that HDF5 never enters the
 * traced process. It turns the journal into the rank's file. In a statistics-only run, the rank that
 * finds all the files there also merges them. A failure is one line on standard output. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "collect/format/names.h"
#include "collect/format/rank_writer.h"
#include "collect/format/summary.h"

static bool is_of_run(const char *path, const struct trace_header *own)
{
    struct format_error ignored;
    struct source *source = hdf5_source_open(path, &ignored);
    if (!source)
        return false;
    bool same = source->header.job == own->job && source->header.size == own->size;
    source->close(source);
    return same;
}

static bool merge_if_last(const char *stem, const struct trace_header *header, struct format_error *error)
{
    size_t size = (size_t)header->size;
    char **paths = calloc(size, sizeof *paths), summary[NAME_SIZE];
    bool all = paths != NULL, good = true;
    /* Starting from the next rank, most ranks meet a missing file within a few tries. */
    for (size_t i = 1; all && i <= size; i++) {
        size_t rank = ((size_t)header->rank + i) % size;
        if (asprintf(&paths[rank], "%s.%zu.h5", stem, rank) < 0)
            paths[rank] = NULL;
        all = paths[rank] && access(paths[rank], F_OK) == 0;
    }
    for (size_t rank = 0; all && rank < size; rank++)
        all = is_of_run(paths[rank], header);
    snprintf(summary, sizeof summary, "%s.summary.csv", stem);
    if (all)
        good = summary_write((const char *const *)paths, size, summary, error);
    for (size_t rank = 0; paths && rank < size; rank++)
        free(paths[rank]);
    free(paths);
    return good;
}

int main(int argc, char **argv)
{
    if (argc != 3 || !names_is_journal(argv[1])) {
        puts("tractor-write is run by the collector; to convert journals, use mat --recover");
        return 2;
    }
    struct format_error error;
    struct trace_header header;
    if (rank_file_from_journal(argv[1], &header, &error) &&
        (!(header.flags & HEADER_TOTALS_ONLY) || merge_if_last(argv[2], &header, &error)))
        return 0;
    puts(error.text);
    return 1;
}
