#include "collect/format/rank_writer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collect/format/chunk.h"
#include "collect/format/hdf5_support.h"
#include "collect/format/names.h"

struct writer {
    struct source *source;
    const char *path;
    hid_t file;
    struct chunk_codec *codec;
    char *rows;
};

static hid_t create_dataset(const struct writer *writer, enum trace_table table, hsize_t count, hsize_t chunk,
                            bool packed)
{
    hid_t space = H5Screate_simple(1, &count, NULL), creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_obj_track_times(creation, false);
    H5Pset_chunk(creation, 1, &chunk);
    if (packed) {
        H5Pset_shuffle(creation);
        H5Pset_deflate(creation, 1);
    }
    hid_t dataset = H5Dcreate2(writer->file, trace_schemas[table].name, hdf5_row_type(table), space,
                               H5P_DEFAULT, creation, H5P_DEFAULT);
    H5Pclose(creation);
    H5Sclose(space);
    return dataset;
}

static bool write_table(struct writer *writer, enum trace_table table, struct format_error *error)
{
    struct source *source = writer->source;
    size_t size = trace_schemas[table].row_size;
    uint64_t count;
    if (!source->count(source, table, &count, error))
        return false;
    if (count == 0)
        return true;
    /* Chunks of even length: the last one is stored whole. */
    uint64_t most = CHUNK_MAX_BYTES / size, chunks = (count + most - 1) / most;
    size_t chunk = (count + chunks - 1) / chunks;
    bool packed = table != TABLE_HEADER && !(source->header.flags & HEADER_PLAIN);
    hid_t dataset = create_dataset(writer, table, count, chunk, packed);
    bool good = dataset >= 0 || hdf5_fail(error, writer->path, "cannot write");
    for (hsize_t first = 0; good && first < count; first += chunk) {
        size_t part = count - first < chunk ? count - first : chunk;
        memset(writer->rows + part * size, 0, (chunk - part) * size);
        good = source->read(source, table, writer->rows, part, error);
        if (!good)
            break;
        size_t stored = packed ? chunk_pack(writer->codec, writer->rows, chunk, size) : chunk * size;
        const void *data = packed ? chunk_codec_packed(writer->codec) : writer->rows;
        if (!stored || H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, &first, stored, data) < 0)
            good = hdf5_fail(error, writer->path, "cannot write");
    }
    if (dataset >= 0 && H5Dclose(dataset) < 0 && good)
        good = hdf5_fail(error, writer->path, "cannot write");
    return good;
}

static bool write_file(struct writer *writer, const char *temporary, struct format_error *error)
{
    hdf5_start();
    hid_t access = hdf5_file_access();
    H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110); /* small, checksummed metadata */
    writer->file = H5Fcreate(temporary, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    H5Pclose(access);
    if (writer->file < 0)
        return hdf5_fail(error, writer->path, "cannot create");
    int32_t version = TRACE_FORMAT_VERSION;
    bool good =
        hdf5_write_attribute(writer->file, "format_version", VALUE_SIGNED, sizeof version, &version) ||
        hdf5_fail(error, writer->path, "cannot write");
    for (int table = 0; good && table < TABLE_COUNT; table++)
        good = write_table(writer, table, error);
    if (H5Fclose(writer->file) < 0 && good)
        good = hdf5_fail(error, writer->path, "cannot write");
    return good;
}

bool rank_file_write(struct source *source, const char *path, struct format_error *error)
{
    char temporary[NAME_SIZE + 64];
    snprintf(temporary, sizeof temporary, "%s.%llx.tmp", path, (unsigned long long)source->header.first_wall);
    struct writer writer = {source, path, -1, chunk_codec_new(), malloc(CHUNK_MAX_BYTES)};
    bool good = writer.codec && writer.rows ? write_file(&writer, temporary, error)
                                            : format_fail(error, "%s: no memory to write it", path);
    int failure = good ? names_publish(temporary, path) : 0;
    if (failure)
        good = format_fail(error, "%s: %s", path, strerror(failure));
    if (!good)
        unlink(temporary);
    chunk_codec_free(writer.codec);
    free(writer.rows);
    return good;
}

bool rank_file_from_journal(const char *journal, struct trace_header *header, struct format_error *error)
{
    struct source *source = journal_source_open(journal, error);
    if (!source)
        return false;
    *header = source->header;
    char path[NAME_SIZE];
    names_of_finished(path, sizeof path, journal);
    bool good = rank_file_write(source, path, error);
    if (good)
        journal_source_remove(source);
    source->close(source);
    return good;
}
