#include "collect/format/matched_reader.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collect/format/hash.h"
#include "collect/format/hdf5_support.h"

#define BUFFER_BYTES (1U << 19)
#define PLAIN_BYTES (1U << 15)
#define MAX_TEXT (1U << 16)
#define RECENT_TEXTS 4096
#define MAX_TIME (INT64_C(1) << 61)

struct text_block {
    struct text_block *next;
    char bytes[];
};

struct reader {
    struct matched_reader public;
    hid_t file, datasets[MATCHED_TABLES_COUNT][MATCHED_MAX_COLUMNS];
    bool opened[MATCHED_TABLES_COUNT];
    off_t addresses[MATCHED_TABLES_COUNT][MATCHED_MAX_COLUMNS]; /* of the plain columns */
    int descriptor;                                             /* HDF5's */
    uint64_t size;
    void *tables[MATCHED_TABLES_COUNT];
    struct text_block *texts;
    const char *recent[RECENT_TEXTS]; /* by hash, so that a long column of few words costs no memory */
    _Alignas(8) char buffer[BUFFER_BYTES];
};

static const char *keep_text(struct reader *reader, const char *text, size_t width)
{
    size_t length = strnlen(text, width);
    const char **recent = &reader->recent[hash_bytes(0, text, length) % RECENT_TEXTS];
    if (*recent && strncmp(*recent, text, length) == 0 && (*recent)[length] == '\0')
        return *recent;
    struct text_block *block = calloc(1, sizeof *block + length + 1);
    if (!block)
        return "";
    block->next = reader->texts;
    reader->texts = block;
    return *recent = memcpy(block->bytes, text, length);
}

/* Takes over the stored type. Returns the bytes of a value in memory, or 0 if the type does not fit. */
static size_t value_size(const struct matched_column *column, hid_t stored)
{
    H5T_class_t class = H5Tget_class(stored);
    size_t size = H5Tget_size(stored);
    bool is_text = class == H5T_STRING && H5Tis_variable_str(stored) == 0 && size <= MAX_TEXT;
    H5Tclose(stored);
    if (column->type == VALUE_TEXT)
        return is_text ? size : 0;
    return class == H5T_INTEGER || class == H5T_FLOAT ? column->size : 0;
}

static bool read_attribute(struct reader *reader, const struct matched_column *column)
{
    void *field = (char *)&reader->public.summary + column->offset;
    if (column->type == VALUE_TEXT)
        *(const char **)field = "";
    if (column->type == VALUE_REAL)
        *(double *)field = NAN;
    if (H5Aexists(reader->file, column->name) == 0)
        return true;
    hid_t attribute = H5Aopen(reader->file, column->name, H5P_DEFAULT), space = H5Aget_space(attribute);
    size_t size = value_size(column, H5Aget_type(attribute));
    hid_t type =
        column->type == VALUE_TEXT ? H5Aget_type(attribute) : hdf5_value_type(column->type, column->size);
    bool good = size && H5Sget_simple_extent_npoints(space) == 1 &&
                H5Aread(attribute, type, column->type == VALUE_TEXT ? reader->buffer : field) >= 0;
    if (good && column->type == VALUE_TEXT)
        *(const char **)field = keep_text(reader, reader->buffer, size);
    H5Tclose(type);
    H5Sclose(space);
    H5Aclose(attribute);
    return good;
}

static bool damaged(const struct reader *reader, enum matched_table table, size_t column, const char *how,
                    struct format_error *error)
{
    return format_fail(error, "%s: the file is damaged: /%s/%s %s", reader->public.path,
                       matched_schemas[table].name, matched_schemas[table].columns[column].name, how);
}

/* The first column gives the table's length. */
static bool open_column(struct reader *reader, enum matched_table table, size_t column,
                        struct format_error *error)
{
    const struct matched_schema *schema = &matched_schemas[table];
    hid_t group = H5Gopen2(reader->file, schema->name, H5P_DEFAULT);
    const char *name = schema->columns[column].name;
    bool absent =
        column >= schema->column_count - schema->optional_count && H5Lexists(group, name, H5P_DEFAULT) == 0;
    hid_t dataset = reader->datasets[table][column] = absent ? 0 : H5Dopen2(group, name, H5P_DEFAULT);
    H5Gclose(group);
    if (dataset <= 0)
        return absent || damaged(reader, table, column, "is missing", error);
    hid_t space = H5Dget_space(dataset);
    hsize_t count = 0;
    bool flat = H5Sget_simple_extent_ndims(space) == 1 && H5Sget_simple_extent_dims(space, &count, NULL) == 1;
    H5Sclose(space);
    if (column == 0)
        reader->public.counts[table] = count;
    if (!flat || count != reader->public.counts[table] || count / HDF5_MAX_COMPRESSION > reader->size)
        return damaged(reader, table, column, "has the wrong length", error);
    return true;
}

static bool open_table(struct reader *reader, enum matched_table table, struct format_error *error)
{
    for (size_t column = 1; !reader->opened[table] && column < matched_schemas[table].column_count; column++)
        if (!open_column(reader, table, column, error))
            return false;
    return reader->opened[table] = true;
}

static bool check_ranks(struct reader *reader, struct format_error *error)
{
    struct matched_reader *public = &reader->public;
    int64_t events = 0, messages = 0, collectives = 0;
    bool good = true;
    for (size_t i = 0; good && i < public->counts[MATCHED_RANK]; i++) {
        const struct matched_rank *rank = &public->ranks[i];
        good = rank->first_event == events && (uint64_t)rank->event_count < TRACE_NONE &&
               rank->first_message == messages && (uint64_t)rank->message_count < TRACE_NONE &&
               rank->first_collective == collectives && (uint64_t)rank->collective_count < TRACE_NONE &&
               rank->threads >= 0;
        events += good ? rank->event_count : 0;
        messages += good ? rank->message_count : 0;
        collectives += good ? rank->collective_count : 0;
    }
    return (good && (size_t)events == public->counts[MATCHED_EVENT] &&
            (size_t)messages == public->counts[MATCHED_MESSAGE] &&
            (size_t)collectives == public->counts[MATCHED_COLLECTIVE]) ||
           format_fail(error, "%s: the file is damaged: /ranks disagrees with the other tables",
                       public->path);
}

static bool load(struct reader *reader, struct format_error *error)
{
    struct matched_reader *public = &reader->public;
    struct stat status;
    if (stat(public->path, &status) != 0)
        return format_fail(error, "%s: %s", public->path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return format_fail(error, "%s: this is not a plain file", public->path);
    reader->size = (uint64_t)status.st_size;
    hdf5_start();
    hid_t access = hdf5_file_access();
    H5Pset_fapl_sec2(access);
    H5Pset_sieve_buf_size(access, 4096);
    reader->file = H5Fopen(public->path, H5F_ACC_RDONLY, access);
    H5Pclose(access);
    if (reader->file < 0)
        return hdf5_fail(error, public->path, "cannot read it as an HDF5 file");
    if (H5Lexists(reader->file, trace_schemas[TABLE_HEADER].name, H5P_DEFAULT) > 0)
        return format_fail(error, "%s: this is one rank's file; run mat or pmat to make the matched file",
                           public->path);
    for (size_t i = 0; i < matched_summary_schema.column_count; i++)
        if (!read_attribute(reader, &matched_summary_schema.columns[i]))
            return format_fail(error, "%s: the attribute %s is damaged", public->path,
                               matched_summary_schema.columns[i].name);
    if (public->summary.format_version > MATCHED_FORMAT_VERSION)
        return format_fail(error,
                           "%s: format version %lld is newer than this release reads (%d); upgrade PEAT",
                           public->path, (long long)public->summary.format_version, MATCHED_FORMAT_VERSION);
    for (int table = 0; public->summary.format_version > 0 && table < MATCHED_TABLES_COUNT; table++)
        if (H5Lexists(reader->file, matched_schemas[table].name, H5P_DEFAULT) != 0 &&
            !open_column(reader, table, 0, error))
            return false;
    if (public->counts[MATCHED_RANK] == 0 || public->counts[MATCHED_RANK] > TRACE_MAX_RANKS)
        return format_fail(error, "%s: this HDF5 file is not a matched PEAT trace", public->path);
    return (public->ranks = matched_read_table(public, MATCHED_RANK, error)) && check_ranks(reader, error);
}

struct matched_reader *matched_reader_open(const char *path, struct format_error *error)
{
    struct reader *reader = calloc(1, sizeof *reader);
    if (!reader) {
        format_error_set(error, "%s: no memory to read it", path);
        return NULL;
    }
    reader->public.path = keep_text(reader, path, strlen(path));
    if (load(reader, error))
        return &reader->public;
    matched_reader_close(&reader->public);
    return NULL;
}

void matched_reader_close(struct matched_reader *matched)
{
    struct reader *reader = (struct reader *)matched;
    for (int table = 0; table < MATCHED_TABLES_COUNT; table++) {
        for (size_t column = 0; column < MATCHED_MAX_COLUMNS; column++)
            if (reader->datasets[table][column] > 0)
                H5Dclose(reader->datasets[table][column]);
        free(reader->tables[table]);
    }
    if (reader->file > 0)
        H5Fclose(reader->file);
    for (struct text_block *block = reader->texts, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    free(reader);
}

uint32_t matched_column_bit(enum matched_table table, size_t offset)
{
    uint32_t column = 0;
    while (matched_schemas[table].columns[column].offset != offset)
        column++;
    return UINT32_C(1) << column;
}

static bool read_values(struct reader *reader, hid_t dataset, const struct matched_column *column,
                        size_t size, hsize_t first, hsize_t count)
{
    if (dataset == 0) {
        memset(reader->buffer, column->target == MATCHED_TABLES_COUNT ? 0 : -1, count * size);
        return true;
    }
    hid_t type = column->type == VALUE_TEXT ? H5Dget_type(dataset) : hdf5_value_type(column->type, size);
    bool good = hdf5_read_rows(dataset, type, first, count, reader->buffer);
    H5Tclose(type);
    reader->public.bytes_read += count * size;
    return good;
}

/* Rows must exist, and times be such that their sums cannot overflow. */
static bool values_are_valid(const struct reader *reader, const struct matched_column *column,
                             const char *values, size_t count)
{
    bool names_row = column->target != MATCHED_TABLES_COUNT;
    if (!names_row && strcmp(column->unit, "ns") != 0)
        return true;
    uint64_t shift = names_row ? 1 : MAX_TIME,
             limit = names_row ? reader->public.counts[column->target] : 2 * MAX_TIME;
    const struct matched_column packed = {.size = column->size};
    bool bad = false;
    for (size_t i = 0; i < count; i++)
        bad |= (uint64_t)matched_integer(&packed, values + i * packed.size) + shift > limit;
    return !bad;
}

static bool read_column(struct reader *reader, enum matched_table table, size_t index, size_t first,
                        size_t count, char *rows, struct format_error *error)
{
    const struct matched_column *column = &matched_schemas[table].columns[index];
    hid_t dataset = reader->datasets[table][index];
    size_t size = dataset ? value_size(column, H5Dget_type(dataset)) : column->size;
    size_t row_size = matched_schemas[table].row_size;
    for (size_t done = 0, part; done < count; done += part) {
        part = size && count - done > BUFFER_BYTES / size ? BUFFER_BYTES / size : count - done;
        if (!size || !read_values(reader, dataset, column, size, first + done, part))
            return damaged(reader, table, index, "cannot be read", error);
        if (!values_are_valid(reader, column, reader->buffer, part))
            return damaged(reader, table, index, "has a value out of range", error);
        char *fields = rows + done * row_size + column->offset;
        if (column->type != VALUE_TEXT)
            matched_copy(fields, row_size, reader->buffer, size, size, part);
        for (size_t i = 0; column->type == VALUE_TEXT && i < part; i++)
            *(const char **)(fields + i * row_size) = keep_text(reader, reader->buffer + i * size, size);
    }
    return true;
}

bool matched_read(struct matched_reader *matched, enum matched_table table, uint32_t columns, size_t first,
                  size_t count, void *rows, struct format_error *error)
{
    struct reader *reader = (struct reader *)matched;
    if (first > matched->counts[table] || count > matched->counts[table] - first)
        return damaged(reader, table, 0, "has too few rows", error);
    if (count && !open_table(reader, table, error))
        return false;
    for (size_t i = 0; count && i < matched_schemas[table].column_count; i++)
        if (columns >> i & 1 && !read_column(reader, table, i, first, count, rows, error))
            return false;
    return true;
}

/* Of a column that is stored in one piece as it is in memory, or else 0. */
static off_t plain_address(hid_t dataset, const struct matched_column *column)
{
    if (dataset <= 0 || column->type == VALUE_TEXT)
        return 0;
    hid_t stored = H5Dget_type(dataset), native = hdf5_value_type(column->type, column->size);
    haddr_t address = H5Tequal(stored, native) > 0 ? H5Dget_offset(dataset) : HADDR_UNDEF;
    H5Tclose(native);
    H5Tclose(stored);
    return address < INT64_MAX / 2 ? (off_t)address : 0;
}

uint32_t matched_find_plain(struct matched_reader *matched, enum matched_table table)
{
    struct reader *reader = (struct reader *)matched;
    struct format_error ignored;
    void *handle;
    if (!matched->counts[table] || !open_table(reader, table, &ignored) ||
        H5Fget_vfd_handle(reader->file, H5P_DEFAULT, &handle) < 0)
        return 0;
    if (!reader->descriptor)
        reader->descriptor = *(int *)handle;
    uint32_t plain = 0;
    for (size_t i = 0; i < matched_schemas[table].column_count; i++) {
        reader->addresses[table][i] =
            plain_address(reader->datasets[table][i], &matched_schemas[table].columns[i]);
        plain |= (uint32_t)(reader->addresses[table][i] != 0) << i;
    }
    return plain;
}

size_t matched_read_plain(const struct matched_reader *matched, enum matched_table table, uint32_t columns,
                          size_t first, size_t count, void *rows)
{
    const struct reader *reader = (const struct reader *)matched;
    const struct matched_schema *schema = &matched_schemas[table];
    _Alignas(8) char values[PLAIN_BYTES];
    size_t bytes = 0;
    if (first > matched->counts[table] || count > matched->counts[table] - first)
        return 0;
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct matched_column *column = &schema->columns[i];
        for (size_t done = 0, part, size = column->size; columns >> i & 1 && done < count; done += part) {
            part = count - done < PLAIN_BYTES / size ? count - done : PLAIN_BYTES / size;
            off_t address = reader->addresses[table][i] + (off_t)((first + done) * size);
            if (pread(reader->descriptor, values, part * size, address) != (ssize_t)(part * size) ||
                !values_are_valid(reader, column, values, part))
                return 0;
            matched_copy((char *)rows + done * schema->row_size + column->offset, schema->row_size, values,
                         size, size, part);
            bytes += part * size;
        }
    }
    return bytes;
}

const void *matched_read_table(struct matched_reader *matched, enum matched_table table,
                               struct format_error *error)
{
    struct reader *reader = (struct reader *)matched;
    if (reader->tables[table] || (matched->counts[table] && !open_table(reader, table, error)))
        return reader->tables[table];
    void *rows = calloc(matched->counts[table] + 1, matched_schemas[table].row_size);
    if (!rows)
        format_error_set(error, "%s: no memory for /%s", matched->path, matched_schemas[table].name);
    else if (matched_read(matched, table, MATCHED_ALL_COLUMNS, 0, matched->counts[table], rows, error))
        return reader->tables[table] = rows;
    free(rows);
    return NULL;
}
