#include "collect/format/matched_writer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collect/format/chunk.h"
#include "collect/format/hdf5_support.h"
#include "collect/format/parallel_file.h"

#define ALIGNMENT (1U << 20)
#define STAGE_ROWS (1U << 18) /* so that a write is 1 or 2 MiB, on a boundary of that size */
#define CHUNK_ROWS (1U << 15)
#define LEAST_PACKED_BYTES 4096 /* a smaller column saves less than its index of chunks takes */
#define STRIP_ROWS 256          /* that are split into columns within the first-level cache */
#define SECONDS_TO_BE_ENDED 20

struct staged_column {
    const struct matched_column *about;
    hid_t dataset, type;
    size_t size;
    bool packed;
    char *values;
};

struct matched_writer {
    struct matched_team team;
    const char *temporary, *path;
    bool compress, failed;
    struct format_error error;
    hid_t file, transfer;
    struct chunk_codec *codec; /* for one process that compresses */
    char *stage;
    size_t stage_size;

    /* The table in progress. */
    const struct matched_schema *schema;
    struct staged_column columns[MATCHED_MAX_COLUMNS];
    size_t column_count;
    hsize_t first, staged; /* the rows in the stage */
    size_t writes_left;    /* that the busiest process still makes */
    int64_t gathered[];
};

static void fail(void *context)
{
    struct matched_writer *writer = context;
    writer->failed = true;
    hdf5_error_set(&writer->error, writer->path, "cannot write");
    if (writer->team.count == 1)
        return;
    /* Of several that fail together, the one that removes the file speaks. */
    if (unlink(writer->temporary) != 0)
        sleep(SECONDS_TO_BE_ENDED);
    writer->team.abort(writer->error.text);
}

static void check(struct matched_writer *writer, bool good)
{
    if (!good && !writer->failed)
        fail(writer);
}

static void gather(struct matched_writer *writer, int64_t value)
{
    if (writer->team.count > 1)
        writer->team.gather(value, writer->gathered);
    else
        writer->gathered[0] = value;
}

static int64_t team_most(struct matched_writer *writer, int64_t value)
{
    gather(writer, value);
    for (int process = 0; process < writer->team.count; process++)
        value = writer->gathered[process] > value ? writer->gathered[process] : value;
    return value;
}

/* HDF5's filters work in parallel only if all processes write together. */
static bool writes_together(const struct matched_writer *writer)
{
    return writer->compress && writer->team.count > 1;
}

struct matched_writer *matched_writer_open(const char *temporary, const char *path,
                                           const struct matched_team *team, bool compress)
{
    const struct matched_team alone = {.count = 1};
    team = team ? team : &alone;
    struct matched_writer *writer =
        calloc(1, sizeof *writer + (size_t)team->count * sizeof *writer->gathered);
    if (!writer)
        abort();
    writer->team = *team;
    writer->temporary = temporary;
    writer->path = path;
    writer->compress = compress;
    writer->codec = compress && team->count == 1 ? chunk_codec_new() : NULL;
    hdf5_start();
    hid_t access = hdf5_file_access();
    writer->transfer = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_alignment(access, ALIGNMENT, ALIGNMENT);
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18);
    H5Pset_sieve_buf_size(access, 0);
#ifdef H5_HAVE_PARALLEL
    if (team->count > 1)
        writer->file = parallel_file_create(temporary, team->communicator, access, writer->transfer, compress,
                                            fail, writer);
#endif
    if (team->count == 1)
        writer->file = H5Fcreate(temporary, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    check(writer, writer->file >= 0);
    H5Pclose(access);
    return writer;
}

bool matched_writer_close(struct matched_writer *writer, struct format_error *error)
{
    if (!writer->failed)
        check(writer, H5Fclose(writer->file) >= 0);
    bool good = !writer->failed;
    *error = writer->error;
    H5Pclose(writer->transfer);
    chunk_codec_free(writer->codec);
    free(writer->stage);
    free(writer);
    return good;
}

static void write_text_attribute(struct matched_writer *writer, hid_t object, const char *name,
                                 const char *text)
{
    text = text ? text : "";
    check(writer, hdf5_write_attribute(object, name, VALUE_TEXT, strlen(text), text));
}

static void create_column(struct matched_writer *writer, hid_t group, struct staged_column *column,
                          hsize_t total)
{
    hid_t space = H5Screate_simple(1, &total, NULL), creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_obj_track_times(creation, false);
    column->packed = writer->compress && total * column->size >= LEAST_PACKED_BYTES;
    H5Pset_fill_time(creation, column->packed ? H5D_FILL_TIME_IFSET : H5D_FILL_TIME_NEVER);
    if (!column->packed) {
        H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
    } else {
        hsize_t chunk = total < CHUNK_ROWS ? total : CHUNK_ROWS;
        H5Pset_chunk(creation, 1, &chunk);
        H5Pset_shuffle(creation);
        H5Pset_deflate(creation, 1);
    }
    column->type = hdf5_value_type(column->about->type, column->size);
    column->dataset =
        H5Dcreate2(group, column->about->name, column->type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    check(writer, column->dataset >= 0);
    write_text_attribute(writer, column->dataset, "description", column->about->description);
    write_text_attribute(writer, column->dataset, "unit", column->about->unit);
    H5Pclose(creation);
    H5Sclose(space);
}

static const char *text_of(const struct matched_column *column, const void *row)
{
    const char *text = *(const char *const *)matched_field(column, row);
    return text ? text : "";
}

static size_t text_width(struct matched_writer *writer, const struct matched_column *column, const char *rows,
                         size_t count)
{
    size_t width = 1;
    for (size_t i = 0; i < count; i++) {
        size_t length = strlen(text_of(column, rows + i * writer->schema->row_size));
        width = length > width ? length : width;
    }
    return (size_t)team_most(writer, (int64_t)width);
}

/* Finds this process's place in the table, and returns the table's length. */
static hsize_t share_rows(struct matched_writer *writer, size_t count)
{
    hsize_t total = 0;
    gather(writer, (int64_t)count);
    writer->writes_left = writer->staged = 0;
    for (int process = 0; process < writer->team.count; process++) {
        hsize_t rows = (hsize_t)writer->gathered[process];
        size_t writes = rows ? (total + rows - 1) / STAGE_ROWS - total / STAGE_ROWS + 1 : 0;
        writer->writes_left = writes > writer->writes_left ? writes : writer->writes_left;
        if (process == writer->team.self)
            writer->first = total;
        total += rows;
    }
    return total;
}

static void prepare_stage(struct matched_writer *writer, size_t count)
{
    size_t rows = count < STAGE_ROWS ? (count + 8) / 8 * 8 : STAGE_ROWS, size = 0;
    for (size_t i = 0; i < writer->column_count; i++)
        size += rows * writer->columns[i].size;
    if (size > writer->stage_size) {
        free(writer->stage);
        writer->stage = malloc(writer->stage_size = size);
    }
    if (!writer->stage)
        hdf5_note_cause(0, "out of memory");
    check(writer, writer->stage);
    char *next = writer->stage;
    for (size_t i = 0; next && i < writer->column_count; i++) {
        writer->columns[i].values = next;
        next += rows * writer->columns[i].size;
    }
}

static void begin(struct matched_writer *writer, enum matched_table table, const void *rows, size_t count,
                  bool optional)
{
    if (writer->failed)
        return;
    const struct matched_schema *schema = writer->schema = &matched_schemas[table];
    hsize_t total = share_rows(writer, count);
    hid_t creation = H5Pcreate(H5P_GROUP_CREATE);
    H5Pset_obj_track_times(creation, false);
    H5Pset_link_creation_order(creation, H5P_CRT_ORDER_TRACKED); /* h5py then lists the columns in order */
    H5Pset_link_phase_change(creation, MATCHED_MAX_COLUMNS, MATCHED_MAX_COLUMNS);
    hid_t group = H5Gcreate2(writer->file, schema->name, H5P_DEFAULT, creation, H5P_DEFAULT);
    write_text_attribute(writer, group, "description", schema->description);
    writer->column_count = schema->column_count - (optional ? 0 : schema->optional_count);
    for (size_t i = 0; i < writer->column_count; i++) {
        const struct matched_column *about = &schema->columns[i];
        size_t size =
            about->type == VALUE_TEXT ? text_width(writer, about, rows, rows ? count : 0) : about->size;
        writer->columns[i] = (struct staged_column){.about = about, .size = size};
        create_column(writer, group, &writer->columns[i], total);
    }
    H5Gclose(group);
    H5Pclose(creation);
    prepare_stage(writer, count);
}

static bool is_zero(const char *bytes, size_t size)
{
    return size == 0 || (bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0);
}

/* Packs the stage's whole chunks, five times as fast as HDF5's filters would. Returns the rows in them. */
static hsize_t write_chunks(struct matched_writer *writer, const struct staged_column *column)
{
    hsize_t done = 0;
    for (; writer->codec && column->about->type != VALUE_TEXT && done + CHUNK_ROWS <= writer->staged;
         done += CHUNK_ROWS) {
        hsize_t first = writer->first + done;
        size_t size =
            chunk_pack(writer->codec, column->values + done * column->size, CHUNK_ROWS, column->size);
        check(writer, size && H5Dwrite_chunk(column->dataset, H5P_DEFAULT, 0, &first, size,
                                             chunk_codec_packed(writer->codec)) >= 0);
    }
    return done;
}

static void write_column(struct matched_writer *writer, const struct staged_column *column)
{
    hsize_t done = write_chunks(writer, column), first = writer->first + done, count = writer->staged - done;
    hid_t stored = H5Dget_space(column->dataset), memory = H5Screate_simple(1, &count, NULL);
    if (count)
        H5Sselect_hyperslab(stored, H5S_SELECT_SET, &first, NULL, &count, NULL);
    else
        H5Sselect_none(stored);
    check(writer, H5Dwrite(column->dataset, column->type, memory, stored, writer->transfer,
                           column->values + done * column->size) >= 0);
    H5Sclose(memory);
    H5Sclose(stored);
}

static void write_stage(struct matched_writer *writer)
{
    for (size_t i = 0; i < writer->column_count && !writer->failed; i++) {
        const struct staged_column *column = &writer->columns[i];
        /* What is not written reads as zeros: a hole in the file, or a chunk that was never made. Beside
         * chunks, a plain column may lie where one of them lay before. */
        if (writes_together(writer) || writer->compress != column->packed ||
            !is_zero(column->values, writer->staged * column->size))
            write_column(writer, column);
    }
    writer->first += writer->staged;
    writer->staged = 0;
    writer->writes_left--;
}

static void stage_rows(struct matched_writer *writer, const char *rows, size_t count)
{
    size_t row_size = writer->schema->row_size;
    for (size_t i = 0; i < writer->column_count; i++) {
        const struct staged_column *column = &writer->columns[i];
        char *values = column->values + writer->staged * column->size;
        if (column->about->type != VALUE_TEXT)
            matched_copy(values, column->size, rows + column->about->offset, row_size, column->size, count);
        for (size_t row = 0; column->about->type == VALUE_TEXT && row < count; row++)
            strncpy(values + row * column->size, text_of(column->about, rows + row * row_size), column->size);
    }
    writer->staged += count;
}

void matched_append(struct matched_writer *writer, const void *rows, size_t count)
{
    for (const char *next = rows; count && !writer->failed;) {
        size_t room = STAGE_ROWS - (writer->first + writer->staged) % STAGE_ROWS;
        size_t part = count < STRIP_ROWS ? count : STRIP_ROWS;
        part = part < room ? part : room;
        stage_rows(writer, next, part);
        if (part == room)
            write_stage(writer);
        next += part * writer->schema->row_size;
        count -= part;
    }
}

void matched_begin(struct matched_writer *writer, enum matched_table table, size_t count, bool optional)
{
    begin(writer, table, NULL, count, optional);
}

void matched_end(struct matched_writer *writer)
{
    if (writer->failed)
        return;
    while (writer->staged || (writes_together(writer) && writer->writes_left))
        write_stage(writer);
    if (writer->failed)
        return;
    for (size_t i = 0; i < writer->column_count; i++) {
        check(writer, H5Dclose(writer->columns[i].dataset) >= 0);
        H5Tclose(writer->columns[i].type);
    }
}

void matched_write(struct matched_writer *writer, enum matched_table table, const void *rows, size_t count)
{
    begin(writer, table, rows, count, true);
    matched_append(writer, rows, count);
    matched_end(writer);
}

void matched_write_summary(struct matched_writer *writer, const struct matched_summary *summary)
{
    if (writer->failed)
        return;
    for (size_t i = 0; i < matched_summary_schema.column_count; i++) {
        const struct matched_column *about = &matched_summary_schema.columns[i];
        const void *value = matched_field(about, summary);
        if (about->type == VALUE_TEXT)
            write_text_attribute(writer, writer->file, about->name, text_of(about, summary));
        else if (about->type != VALUE_REAL || !isnan(*(const double *)value))
            check(writer, hdf5_write_attribute(writer->file, about->name, about->type, about->size, value));
    }
}
