#include "pmat/convert/otf2/import.h"

#include <glib/gstdio.h>

#include "analyses/run.h"
#include "analyses/support/text.h"
#include "analyses/support/tool.h"
#include "collect/format/reader.h"
#include "pmat/convert/convert.h"

#define SETTING_IMPORTED "imported_from"
#define LATEST_TIME (INT64_C(1) << 61)

/* What the files of all ranks have in common. */
struct run_facts {
    uint64_t job;
    int64_t date;
    char *program, *creator;
};

static void add_setting(struct rank_builder *builder, const char *name, const char *value)
{
    struct trace_setting setting = {0};
    g_strlcpy(setting.name, name, sizeof setting.name);
    g_strlcpy(setting.value, value, sizeof setting.value);
    rank_builder_define(builder, TABLE_SETTING, &setting);
}

static int64_t nanoseconds(const struct catalogue *catalogue, uint64_t ticks)
{
    __int128 time = ((__int128)ticks - catalogue->offset) * 1000000000 / catalogue->resolution;
    return (int64_t)CLAMP(time, -LATEST_TIME, LATEST_TIME);
}

/* Our own times are final. Score-P corrects its clocks, but may leave a receive before its send, which mat
 * repairs for precise clocks. EZTrace sets each process's clock only roughly, so mat aligns them all. */
static uint32_t clock_flags(const struct imported_rank *rank, const struct run_facts *facts)
{
    return strstr(facts->creator, OTF2_CREATOR) ? HEADER_ALIGNED
           : rank->has_init                     ? HEADER_ALIGNED | HEADER_PRECISE_WALL
                                                : 0;
}

static struct trace_header header_of(const struct imported_rank *rank, const struct run_facts *facts)
{
    const struct catalogue *catalogue = &rank->importer->catalogue;
    const GPtrArray *locations = catalogue->ranks->pdata[rank->rank];
    struct trace_header header = {.flags =
                                      (rank->has_finalize ? HEADER_FINISHED : 0) | clock_flags(rank, facts),
                                  .rank = rank->rank,
                                  .size = (int32_t)catalogue->ranks->len,
                                  .job = facts->job,
                                  .clock_id = facts->job,
                                  .first_ticks = MIN(rank->first_time, catalogue->offset)};
    header.clock_id += header.flags & HEADER_ALIGNED ? 0 : (uint64_t)rank->rank;
    header.last_ticks = MAX(rank->last_time, header.first_ticks + catalogue->resolution / 1000000 + 1);
    header.first_steady = nanoseconds(catalogue, header.first_ticks);
    header.last_steady = nanoseconds(catalogue, header.last_ticks);
    header.first_wall = facts->date + header.first_steady;
    header.last_wall = facts->date + header.last_steady;
    g_strlcpy(header.host, catalogue_host(catalogue, locations->pdata[0]), sizeof header.host);
    return header;
}

static void add_mark(struct imported_rank *rank, uint64_t region, uint64_t time)
{
    struct imported_region mark = import_region(rank, region);
    struct trace_signature signature = import_signature(mark.kind, mark.site);
    rank_builder_event(rank->builder, 0, &signature, time, time);
}

/* EZTrace records neither Init nor Finalize, nor the end of any request. */
static bool write_rank(struct imported_rank *rank, const struct run_facts *facts, GError **error)
{
    struct importer *importer = rank->importer;
    if (rank->first_time > rank->last_time)
        rank->first_time = rank->last_time = importer->catalogue.offset;
    if (!rank->has_init)
        add_mark(rank, REGION_INIT, rank->first_time);
    draft_drain(&importer->draft, rank->builder, rank->has_completions || rank->has_init);
    if (!rank->has_init && !rank->has_finalize) {
        add_mark(rank, REGION_FINALIZE, rank->last_time);
        rank->has_finalize = true;
    }
    add_setting(rank->builder, SETTING_PROGRAM, rank->program ? rank->program : facts->program);
    add_setting(rank->builder, SETTING_IMPORTED, facts->creator);
    for (int i = 0; i < importer->catalogue.counter_count; i++)
        add_setting(rank->builder, SETTING_COUNTER,
                    catalogue_string(&importer->catalogue, importer->catalogue.counters[i]));
    struct trace_header header = header_of(rank, facts);
    struct format_error cause;
    return scratch_check(&importer->draft.scratch, error) &&
           (rank_builder_finish(g_steal_pointer(&rank->builder), &header, &cause) ||
            tool_fail_format(error, &cause));
}

static bool import_rank(struct importer *importer, int32_t number, const struct run_facts *facts,
                        const char *path, GError **error)
{
    g_autoptr(GArray) threads = g_array_new(false, false, sizeof(struct imported_thread));
    g_autoptr(GArray) regions = g_array_new(false, false, sizeof(struct imported_region));
    g_autoptr(GArray) comms = g_array_new(false, false, sizeof(struct imported_comm));
    g_array_set_clear_func(threads, import_thread_clear);
    struct imported_rank rank = {importer, number, rank_builder_new(path),  threads,
                                 regions,  comms,  .first_time = UINT64_MAX};
    if (!rank.builder)
        return tool_fail(error, "%s: no memory to write it", path);
    bool good = import_events(&rank, importer->catalogue.ranks->pdata[number], error) &&
                write_rank(&rank, facts, error);
    rank_builder_free(rank.builder);
    map_clear(&rank.thread_indices);
    map_clear(&rank.region_indices);
    map_clear(&rank.comm_indices);
    map_clear(&rank.requests);
    g_free(rank.program);
    return good;
}

/* Score-P gives a date only since version 8, and EZTrace gives none. */
static struct run_facts facts_of(const struct importer *importer)
{
    struct run_facts facts = {.date = (int64_t)importer->catalogue.date};
    char *creator = NULL, *description = NULL;
    GStatBuf status;
    if (facts.date <= 0 || facts.date > LATEST_TIME)
        facts.date = g_stat(importer->anchor, &status) == 0 ? MAX(status.st_mtime, 86400) * 1000000000LL : 0;
    OTF2_Reader_GetTraceId(importer->reader, &facts.job);
    OTF2_Reader_GetCreator(importer->reader, &creator);
    OTF2_Reader_GetDescription(importer->reader, &description);
    facts.job = hash_mix(facts.job, (uint64_t)facts.date) | 1;
    facts.creator = g_strdup_printf("OTF2%s%s", creator && *creator ? " of " : "", creator ? creator : "");
    facts.program =
        description && *description ? g_strdup(description) : g_path_get_basename(importer->anchor);
    free(creator);
    free(description);
    return facts;
}

static char *rank_path(const char *folder, const char *mask, guint rank)
{
    g_autofree char *name = g_strdup_printf("%s.%u.h5", mask, rank);
    return g_build_filename(folder, name, NULL);
}

static bool import_ranks(struct importer *importer, const char *staging, const char *mask, GError **error)
{
    const GPtrArray *locations = importer->catalogue.definitions[DEFINED_LOCATION];
    for (guint i = 0; i < locations->len; i++)
        OTF2_Reader_SelectLocation(importer->reader, ((struct definition *)locations->pdata[i])->id);
    OTF2_Reader_OpenDefFiles(importer->reader);
    OTF2_Reader_OpenEvtFiles(importer->reader);
    struct run_facts facts = facts_of(importer);
    draft_init(&importer->draft, staging);
    bool good = true;
    for (guint rank = 0; good && rank < importer->catalogue.ranks->len; rank++) {
        g_autofree char *path = rank_path(staging, mask, rank);
        good = import_rank(importer, (int32_t)rank, &facts, path, error);
    }
    draft_clear(&importer->draft);
    map_clear(&importer->positions);
    g_free(facts.creator);
    g_free(facts.program);
    return good;
}

/* An import replaces an earlier one, and never a trace that cannot be made again. */
static bool may_replace(const GPtrArray *earlier, GError **error)
{
    for (guint i = 0; earlier && i < earlier->len; i++) {
        struct format_error cause;
        struct rank_reader *reader = rank_reader_open(earlier->pdata[i], &cause);
        bool imported = reader && rank_reader_setting(reader, SETTING_IMPORTED, 0);
        g_clear_pointer(&reader, rank_reader_close);
        if (!imported)
            return tool_fail(error, "%s: this exists, and tconv did not write it; choose another -o or -i",
                             (char *)earlier->pdata[i]);
    }
    return true;
}

static bool publish(guint ranks, const GPtrArray *earlier, const char *staging, const char *folder,
                    const char *mask, GError **error)
{
    for (guint i = 0; earlier && i < earlier->len; i++)
        g_remove(earlier->pdata[i]);
    for (guint rank = 0; rank < ranks; rank++) {
        g_autofree char *written = rank_path(staging, mask, rank), *path = rank_path(folder, mask, rank);
        if (!file_rename(written, path, error))
            return false;
    }
    return true;
}

static void note(GString *notes, int64_t count, const char *text)
{
    if (count > 0)
        g_string_append_printf(notes, "%s %s\n", text_count(count).text, text);
}

static void add_notes(const struct importer *importer, GString *notes)
{
    note(notes, importer->lost_starts,
         "nonblocking receives or collectives have no recorded end, as with EZTrace, and become plain calls; "
         "their sends will be unmatched, or paired with later receives");
    note(notes, importer->stray_leaves, "leaves are not of the innermost open region");
    note(notes, importer->unknown_communicators,
         "MPI records name no communicator of their rank, and are left out");
    note(notes, importer->catalogue.other_metrics,
         "metrics are left out: only the first " G_STRINGIFY(
             TRACE_MAX_COUNTERS) " integer counts are imported");
}

bool convert_from_otf2(const char *anchor, const char *folder, const char *mask, GString *notes,
                       GError **error)
{
    otf2_catch_errors();
    struct importer importer = {anchor, .reader = OTF2_Reader_Open(anchor)};
    if (!otf2_check(importer.reader, anchor, "cannot read it as an OTF2 anchor file", error))
        return false;
    OTF2_Reader_SetSerialCollectiveCallbacks(importer.reader);
    g_autoptr(GPtrArray) earlier = run_list(folder, mask, NULL);
    g_autoptr(Staging) staging = NULL;
    bool good = catalogue_read(&importer.catalogue, importer.reader, anchor, error) &&
                may_replace(earlier, error) && (staging = staging_new(folder, error)) &&
                import_ranks(&importer, staging, mask, error) &&
                publish(importer.catalogue.ranks->len, earlier, staging, folder, mask, error);
    staging_hide(staging, error);
    add_notes(&importer, notes);
    catalogue_clear(&importer.catalogue);
    OTF2_Reader_Close(importer.reader);
    return good;
}
