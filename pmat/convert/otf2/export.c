#include "pmat/convert/otf2/export.h"

#include <glib/gstdio.h>

#include "analyses/support/text.h"
#include "analyses/support/tool.h"
#include "pmat/convert/convert.h"

struct gathering {
    struct exporter *exporter;
    int64_t requests, left_out;
};

static void add(struct gathering *gathering, struct operation operation, enum operation_kind kind,
                int64_t event)
{
    operation.kind = kind;
    operation.event = event;
    operations_add(gathering->exporter->operations, &operation);
}

static void add_message(struct gathering *gathering, const struct matched_message *message)
{
    struct members *members = &gathering->exporter->members;
    members_add(members, (struct member){message->comm, 0, INT32_MAX, message->sender, 0});
    members_add(members, (struct member){message->comm, 0, INT32_MAX, message->receiver, 0});
    struct operation end = {.bytes = message->bytes, .tag = message->tag, .comm = message->comm};
    end.peer = message->receiver;
    if (message->send_event == message->send_done_event) {
        add(gathering, end, OPERATION_SEND, message->send_event);
    } else {
        end.request = ++gathering->requests;
        add(gathering, end, OPERATION_START_SEND, message->send_event);
        add(gathering, end, OPERATION_END_SEND, message->send_done_event);
    }
    end.peer = message->sender;
    if (message->recv_event == message->recv_done_event) {
        add(gathering, end, OPERATION_RECEIVE, message->recv_event);
    } else {
        bool ends = message->recv_done_event >= 0;
        end.request = ++gathering->requests;
        add(gathering, end, ends ? OPERATION_START_RECEIVE : OPERATION_START_ENDLESS_RECEIVE,
            message->recv_event);
        add(gathering, end, OPERATION_END_RECEIVE, message->recv_done_event);
    }
}

static bool add_messages(void *context, void *rows, size_t count, GError **error G_GNUC_UNUSED)
{
    struct gathering *gathering = context;
    for (const struct matched_message *message = rows; count--; message++) {
        if ((message->sender | message->receiver | message->comm | message->send_event |
             message->recv_event) < 0)
            gathering->left_out++;
        else
            add_message(gathering, message);
    }
    return true;
}

static bool add_collectives(void *context, void *rows, size_t count, GError **error G_GNUC_UNUSED)
{
    struct gathering *gathering = context;
    for (const struct matched_collective *part = rows; count--; part++) {
        if ((part->rank | part->comm | part->event | part->pattern) < 0)
            continue;
        members_add(&gathering->exporter->members,
                    (struct member){part->comm, part->side, part->position, part->rank, 0});
        struct operation operation = {.bytes = part->bytes_sent,
                                      .received = part->bytes_received,
                                      .peer = part->root,
                                      .tag = KIND_BARRIER + part->pattern,
                                      .comm = part->comm};
        if (operation.tag >= KIND_NEIGHBOURS) /* OTF2 has no such operation */
            continue;
        if (part->event == part->done_event) {
            add(gathering, operation, OPERATION_COLLECTIVE, part->event);
        } else if (part->done_event >= 0) {
            operation.request = ++gathering->requests;
            add(gathering, operation, OPERATION_START_COLLECTIVE, part->event);
            add(gathering, operation, OPERATION_END_COLLECTIVE, part->done_event);
        }
    }
    return true;
}

static bool add_counters(void *context, void *rows, size_t count, GError **error G_GNUC_UNUSED)
{
    for (const struct matched_counter_value *value = rows; count--; value++)
        if (value->counter >= 0 && value->counter < TRACE_MAX_COUNTERS)
            add(context,
                (struct operation){.bytes = value->before, .received = value->inside, .tag = value->counter},
                OPERATION_COUNTER, value->event);
    return true;
}

static bool gather(struct exporter *exporter, GString *notes, GError **error)
{
    struct matched_reader *reader = exporter->reader;
    struct gathering gathering = {.exporter = exporter};
    if (!(exporter->functions = table_read(reader, MATCHED_FUNCTION, error)) ||
        !(exporter->sites = table_read(reader, MATCHED_SITE, error)) ||
        !table_scan(reader, MATCHED_MESSAGE, MATCHED_ALL_COLUMNS, add_messages, &gathering, error) ||
        !table_scan(reader, MATCHED_COLLECTIVE, MATCHED_ALL_COLUMNS, add_collectives, &gathering, error) ||
        !table_scan(reader, MATCHED_COUNTER_VALUE, MATCHED_ALL_COLUMNS, add_counters, &gathering, error))
        return false;
    members_sort(&exporter->members);
    gathering.left_out += (int64_t)reader->counts[MATCHED_UNMATCHED];
    if (gathering.left_out)
        g_string_append_printf(notes,
                               "%s sends or receives lack their other end, and are written as plain calls\n",
                               text_count(gathering.left_out).text);
    return operations_check(exporter->operations, error);
}

static OTF2_FlushType always_flush(void *data G_GNUC_UNUSED, OTF2_FileType type G_GNUC_UNUSED,
                                   OTF2_LocationRef location G_GNUC_UNUSED, void *caller G_GNUC_UNUSED,
                                   bool final G_GNUC_UNUSED)
{
    return OTF2_FLUSH;
}

/* The library would keep 128 MiB for each thread. Refusing a second chunk makes it write the first. */
static void *give_one_chunk(void *data G_GNUC_UNUSED, OTF2_FileType type G_GNUC_UNUSED,
                            OTF2_LocationRef location G_GNUC_UNUSED, void **chunk, uint64_t size)
{
    return *chunk ? NULL : (*chunk = g_malloc(size));
}

static void take_chunk(void *data G_GNUC_UNUSED, OTF2_FileType type G_GNUC_UNUSED,
                       OTF2_LocationRef location G_GNUC_UNUSED, void **chunk, bool final G_GNUC_UNUSED)
{
    g_clear_pointer(chunk, g_free);
}

static bool write_archive(struct exporter *exporter, const char *folder, GError **error)
{
    static const OTF2_FlushCallbacks flushing = {always_flush, NULL};
    static const OTF2_MemoryCallbacks memory = {give_one_chunk, take_chunk};
    /* A chunk must hold the definition of the largest group. */
    uint64_t chunks = exporter->reader->counts[MATCHED_RANK] * 10 / OTF2_CHUNK_SIZE_MIN + 1;
    exporter->archive = OTF2_Archive_Open(folder, OTF2_ARCHIVE_NAME, OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                                          MIN(chunks * OTF2_CHUNK_SIZE_MIN, OTF2_CHUNK_SIZE_MAX),
                                          OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    OTF2_Archive_SetFlushCallbacks(exporter->archive, &flushing, NULL);
    OTF2_Archive_SetMemoryCallbacks(exporter->archive, &memory, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(exporter->archive);
    OTF2_Archive_SetCreator(exporter->archive, OTF2_CREATOR " " PEAT_VERSION);
    if (!export_events(exporter, error) || !export_definitions(exporter, error))
        return false;
    OTF2_Archive_Close(exporter->archive);
    return true;
}

static bool try_to_write(struct exporter *exporter, const char *folder, const char *anchor, GError **error)
{
    jmp_buf failure;
    otf2_escape_to(&failure);
    if (setjmp(failure)) {
        otf2_escape_to(NULL);
        return otf2_check(false, anchor, "cannot write", error);
    }
    bool good = write_archive(exporter, folder, error);
    otf2_escape_to(NULL);
    return good;
}

static bool is_our_archive(const char *anchor)
{
    char *creator = NULL;
    OTF2_Reader *reader = OTF2_Reader_Open(anchor);
    bool ours = reader && OTF2_Reader_GetCreator(reader, &creator) == OTF2_SUCCESS && creator &&
                g_str_has_prefix(creator, OTF2_CREATOR);
    free(creator);
    g_clear_pointer(&reader, OTF2_Reader_Close);
    otf2_forget_error();
    return ours;
}

/* The anchor comes last, so that it never names a part that is missing. */
static const char *const archive_parts[] = {OTF2_ARCHIVE_NAME, OTF2_ARCHIVE_NAME ".def",
                                            OTF2_ARCHIVE_NAME ".otf2"};

static bool may_replace(const char *folder, const char *anchor, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(archive_parts); i++) {
        g_autofree char *path = g_build_filename(folder, archive_parts[i], NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return is_our_archive(anchor) ||
                   tool_fail(error, "%s: this exists, and tconv did not write it; choose another -o", path);
    }
    return true;
}

static bool publish(const char *staging, const char *folder, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(archive_parts); i++) {
        g_autofree char *written = g_build_filename(staging, archive_parts[i], NULL);
        g_autofree char *aside = g_strconcat(written, ".earlier", NULL);
        g_autofree char *path = g_build_filename(folder, archive_parts[i], NULL);
        g_rename(path, aside);
        if (!file_rename(written, path, error))
            return false;
    }
    return true;
}

bool convert_to_otf2(struct matched_reader *reader, const char *folder, GString *notes, GError **error)
{
    otf2_catch_errors();
    g_autofree char *anchor = g_build_filename(folder, OTF2_ARCHIVE_NAME ".otf2", NULL);
    g_autoptr(Staging) staging = may_replace(folder, anchor, error) ? staging_new(folder, error) : NULL;
    if (!staging)
        return false;
    g_autoptr(GArray) members = g_array_new(false, false, sizeof(struct member));
    g_autoptr(GArray) locations = g_array_new(false, false, sizeof(struct exported_location));
    struct exporter exporter = {reader, .members.list = members, .locations = locations,
                                .operations = operations_new(staging, reader->counts[MATCHED_EVENT])};
    bool good = gather(&exporter, notes, error) && try_to_write(&exporter, staging, anchor, error) &&
                publish(staging, folder, error);
    staging_hide(staging, error);
    if (exporter.shortened)
        g_string_append_printf(notes, "%s events outlast the one that encloses them, and are cut to fit\n",
                               text_count(exporter.shortened).text);
    operations_free(exporter.operations);
    map_clear(&exporter.members.places);
    return good;
}
