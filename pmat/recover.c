#include "pmat/recover.h"

#include "analyses/run.h"
#include "analyses/support/text.h"
#include "analyses/support/tool.h"
#include "collect/format/names.h"
#include "collect/format/rank_writer.h"
#include "collect/format/summary.h"

static bool is_journal(const struct run *run, int32_t rank)
{
    return run->paths[rank] && names_is_journal(run->paths[rank]);
}

/* An earlier run must not displace the files of a later one, so it keeps its journal's stamp. */
static char *recovered_path(const char *journal, bool newest)
{
    char path[NAME_SIZE];
    if (newest)
        names_of_finished(path, sizeof path, journal);
    else
        names_with_extension(path, sizeof path, journal, "h5");
    return g_strdup(path);
}

static bool recover_rank(char **path, bool newest, GError **error)
{
    struct format_error cause;
    struct source *source = journal_source_open(*path, &cause);
    if (!source)
        return tool_fail_format(error, &cause);
    g_autofree char *recovered = recovered_path(*path, newest);
    bool good = rank_file_write(source, recovered, &cause);
    if (good)
        journal_source_remove(source);
    source->close(source);
    if (!good)
        return tool_fail_format(error, &cause);
    g_free(*path);
    *path = g_steal_pointer(&recovered);
    return true;
}

static bool write_summary(const struct run *run, const char *folder, const char *mask, int which,
                          GError **error)
{
    const struct trace_header *header = run->headers;
    while (header->size == 0)
        header++;
    if (!(header->flags & HEADER_TOTALS_ONLY))
        return true;
    char stamp[64];
    names_stamp(stamp, sizeof stamp, header->first_wall / 1000000000, header->process);
    g_autofree char *name = g_strconcat(mask, which ? "." : "", which ? stamp : "", ".summary.csv", NULL);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    struct format_error cause;
    if (!summary_write((const char *const *)run->paths, (size_t)run->size, path, &cause))
        return tool_fail_format(error, &cause);
    g_autofree char *printable = text_printable_copy(path);
    printf("Wrote %s\n", printable);
    return true;
}

bool recover_run(const char *folder, const char *mask, int which, GError **error)
{
    g_autoptr(Run) run = run_find(folder, mask, which, error);
    if (!run)
        return false;
    tool_note(run->note);
    for (int32_t rank = 0; rank < run->size; rank++)
        if (is_journal(run, rank) && journal_is_in_use(run->paths[rank]))
            return tool_fail(
                error, "%s: rank %d is still running; wait for it, or analyse it as it is, without --recover",
                run->paths[rank], rank);
    g_autoptr(GArray) recovered = g_array_new(FALSE, FALSE, sizeof(int32_t));
    for (int32_t rank = 0; rank < run->size; rank++) {
        if (!is_journal(run, rank))
            continue;
        if (!recover_rank(&run->paths[rank], which == 0, error))
            return false;
        g_array_append_val(recovered, rank);
    }
    if (recovered->len)
        printf("Recovered %s\n", text_named_ranks((const int32_t *)recovered->data, recovered->len).text);
    else
        puts("This run has no journals to recover");
    if (run->missing)
        tool_note(text_format("%d of the %d ranks left no file", run->missing, run->size).text);
    return write_summary(run, folder, mask, which, error) && tool_flush(stdout, error);
}
