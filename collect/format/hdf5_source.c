/* Reads a rank's HDF5 file as tables. Chunks in the collector's own encoding are unpacked directly. Small
 * tables, and any other layout, such as h5repack leaves, go through HDF5's filters. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "collect/format/chunk.h"
#include "collect/format/hdf5_support.h"
#include "collect/format/source.h"

#define SMALL_FILE (128U << 10)
#define SMALL_TABLE \
    (8U << 10) /* bytes, which HDF5 reads in less time than it takes to say how they are stored */

struct table_reader {
    hid_t dataset;
    uint64_t count, done;
    bool direct;
    size_t chunk_rows;
    char *chunk; /* the rows around `done` */
};

struct hdf5_source {
    struct source source;
    const char *path;
    hid_t file;
    struct chunk_codec *codec;
    struct table_reader tables[TABLE_COUNT];
};

static bool has_filter(hid_t creation, unsigned index, H5Z_filter_t filter)
{
    size_t values = 0;
    return H5Pget_filter2(creation, index, NULL, &values, NULL, 0, NULL, NULL) == filter;
}

/* The rows of a chunk, or 0 unless the table is in the collector's own encoding. */
static hsize_t packed_rows(hid_t dataset, enum trace_table table)
{
    hid_t creation = H5Dget_create_plist(dataset), type = H5Dget_type(dataset);
    hsize_t rows = 0;
    bool packed = H5Pget_nfilters(creation) == 2 && has_filter(creation, 0, H5Z_FILTER_SHUFFLE) &&
                  has_filter(creation, 1, H5Z_FILTER_DEFLATE) && H5Pget_chunk(creation, 1, &rows) == 1 &&
                  H5Tequal(type, hdf5_row_type(table)) > 0;
    H5Tclose(type);
    H5Pclose(creation);
    return packed ? rows : 0;
}

static void choose_chunks(struct table_reader *reader, enum trace_table table)
{
    size_t size = trace_schemas[table].row_size, most = CHUNK_MAX_BYTES / size;
    hsize_t rows = reader->count > SMALL_TABLE / size ? packed_rows(reader->dataset, table) : 0;
    reader->direct = rows > 0 && rows <= most;
    reader->chunk_rows = reader->direct ? rows : reader->count < most ? reader->count : most;
}

static bool hdf5_count(struct source *source, enum trace_table table, uint64_t *rows,
                       struct format_error *error)
{
    struct hdf5_source *file = (struct hdf5_source *)source;
    struct table_reader *reader = &file->tables[table];
    const struct trace_schema *schema = &trace_schemas[table];
    reader->done = 0;
    /* An empty table is not stored. */
    if (reader->dataset <= 0 && H5Lexists(file->file, schema->name, H5P_DEFAULT) != 0) {
        reader->dataset = H5Dopen2(file->file, schema->name, H5P_DEFAULT);
        hid_t space = H5Dget_space(reader->dataset);
        hsize_t count = 0;
        bool good =
            H5Sget_simple_extent_ndims(space) == 1 && H5Sget_simple_extent_dims(space, &count, NULL) == 1;
        H5Sclose(space);
        if (!good || count / HDF5_MAX_COMPRESSION > source->bytes / schema->row_size)
            return format_fail(error, "%s: the table '%s' is damaged", file->path, schema->name);
        reader->count = count;
        choose_chunks(reader, table);
    }
    *rows = reader->count;
    return true;
}

static bool read_directly(struct hdf5_source *file, struct table_reader *reader, size_t row_size)
{
    hsize_t first = reader->done, size = 0;
    uint32_t skipped_filters = 0;
    if (!file->codec)
        file->codec = chunk_codec_new();
    if (!file->codec || H5Dget_chunk_storage_size(reader->dataset, &first, &size) < 0 ||
        size > CHUNK_PACKED_BYTES)
        return false;
    void *packed = chunk_codec_packed(file->codec);
#if H5_VERSION_GE(2, 0, 0)
    herr_t status = H5Dread_chunk1(reader->dataset, H5P_DEFAULT, &first, &skipped_filters, packed);
#else
    herr_t status = H5Dread_chunk(reader->dataset, H5P_DEFAULT, &first, &skipped_filters, packed);
#endif
    return status >= 0 && !skipped_filters &&
           chunk_unpack(file->codec, size, reader->chunk, reader->chunk_rows, row_size);
}

static bool read_filtered(struct table_reader *reader, enum trace_table table)
{
    hsize_t first = reader->done, left = reader->count - first;
    hsize_t count = left < reader->chunk_rows ? left : reader->chunk_rows;
    /* HDF5 leaves alone the fields that the file lacks. */
    memset(reader->chunk, 0, count * trace_schemas[table].row_size);
    hid_t type = hdf5_row_type(table);
    return count == reader->count
               ? H5Dread(reader->dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, reader->chunk) >= 0
               : hdf5_read_rows(reader->dataset, type, first, count, reader->chunk);
}

static bool hdf5_read(struct source *source, enum trace_table table, void *rows, size_t count,
                      struct format_error *error)
{
    struct hdf5_source *file = (struct hdf5_source *)source;
    struct table_reader *reader = &file->tables[table];
    const struct trace_schema *schema = &trace_schemas[table];
    size_t size = schema->row_size;
    if (count > reader->count - reader->done || (count && !reader->chunk_rows))
        return format_fail(error, "%s: the file is damaged: it has too few %s", file->path, schema->name);
    if (count && !reader->chunk && !(reader->chunk = malloc(reader->chunk_rows * size)))
        return format_fail(error, "%s: %s", file->path, strerror(errno));
    for (char *next = rows; count;) {
        size_t offset = reader->done % reader->chunk_rows;
        if (offset == 0 && !(reader->direct && read_directly(file, reader, size)) &&
            !read_filtered(reader, table))
            return format_fail(error, "%s: the table '%s' is damaged", file->path, schema->name);
        size_t part = count < reader->chunk_rows - offset ? count : reader->chunk_rows - offset;
        memcpy(next, reader->chunk + offset * size, part * size);
        next += part * size;
        count -= part;
        reader->done += part;
    }
    return true;
}

static void hdf5_close(struct source *source)
{
    struct hdf5_source *file = (struct hdf5_source *)source;
    for (int table = 0; table < TABLE_COUNT; table++) {
        if (file->tables[table].dataset > 0)
            H5Dclose(file->tables[table].dataset);
        free(file->tables[table].chunk);
    }
    if (file->file > 0)
        H5Fclose(file->file);
    chunk_codec_free(file->codec);
    free(file);
}

/* HDF5 makes some forty reads in opening the tables, so a small file is read at once instead, and
 * needs no cache of chunks. The lists stay open for the life of the process. */
static hid_t file_access(bool at_once)
{
    static hid_t lists[2];
    if (lists[at_once] <= 0) {
        lists[at_once] = hdf5_file_access();
        if (at_once) {
            H5Pset_cache(lists[at_once], 0, 0, 0, 0);
            H5Pset_fapl_core(lists[at_once], SMALL_FILE, false);
        }
    }
    return lists[at_once];
}

static bool load(struct hdf5_source *file, struct format_error *error)
{
    struct source *source = &file->source;
    hdf5_start();
    file->file = H5Fopen(file->path, H5F_ACC_RDONLY, file_access(source->bytes <= SMALL_FILE));
    if (file->file < 0)
        return hdf5_fail(error, file->path, "cannot read it as an HDF5 trace");
    uint64_t count;
    if (!hdf5_count(source, TABLE_HEADER, &count, error))
        return false;
    if (count != 1)
        return format_fail(error, "%s: this HDF5 file is not a rank's PEAT trace", file->path);
    return hdf5_read(source, TABLE_HEADER, &source->header, 1, error) &&
           source_check_header(&source->header, file->path, error);
}

struct source *hdf5_source_open(const char *path, struct format_error *error)
{
    struct stat status;
    struct hdf5_source *file = stat(path, &status) == 0 ? calloc(1, sizeof *file) : NULL;
    if (!file) {
        format_error_set(error, "%s: %s", path, strerror(errno));
        return NULL;
    }
    file->source = (struct source){.count = hdf5_count, .read = hdf5_read, .close = hdf5_close};
    file->source.bytes = (uint64_t)status.st_size;
    file->path = path;
    if (S_ISREG(status.st_mode) ? load(file, error)
                                : format_fail(error, "%s: this is not a plain file", path))
        return &file->source;
    hdf5_close(&file->source);
    return NULL;
}
