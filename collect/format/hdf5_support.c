#include "collect/format/hdf5_support.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static char cause[256];

void hdf5_note_cause(int number, const char *otherwise)
{
    /* HDF5 and MPI bury the system's cause in a long line of addresses and flags. */
    bool plain =
        number == ENOSPC || number == EDQUOT || number == EFBIG || number == EACCES || number == EROFS;
    if (!cause[0])
        snprintf(cause, sizeof cause, "%s", plain ? strerror(number) : otherwise);
}

static herr_t note_innermost(unsigned depth, const H5E_error2_t *entry, void *number)
{
    if (depth == 0)
        hdf5_note_cause(*(int *)number, entry->desc);
    return 0;
}

static herr_t note_failure(hid_t stack, void *data)
{
    (void)data;
    int number = errno;
    return H5Ewalk2(stack, H5E_WALK_UPWARD, note_innermost, &number);
}

void hdf5_start(void)
{
    H5dont_atexit(); /* its exit handler crashes on a file whose closing failed */
    H5Eset_auto2(H5E_DEFAULT, note_failure, NULL);
    cause[0] = '\0';
    errno = 0;
}

hid_t hdf5_file_access(void)
{
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
#if H5_VERSION_GE(1, 10, 7) && !(H5_VERS_MINOR == 12 && H5_VERS_RELEASE == 0)
    H5Pset_file_locking(access, false, true);
#endif
    return access;
}

hid_t hdf5_value_type(enum value_type type, size_t size)
{
    if (type == VALUE_REAL)
        return H5Tcopy(H5T_NATIVE_DOUBLE);
    if (type == VALUE_TEXT) {
        hid_t text = H5Tcopy(H5T_C_S1);
        H5Tset_size(text, size);
        H5Tset_strpad(text, H5T_STR_NULLPAD);
        H5Tset_cset(text, H5T_CSET_UTF8);
        return text;
    }
    hid_t integer = H5Tcopy(size == 1   ? H5T_NATIVE_INT8
                            : size == 2 ? H5T_NATIVE_INT16
                            : size == 4 ? H5T_NATIVE_INT32
                                        : H5T_NATIVE_INT64);
    if (type == VALUE_UNSIGNED)
        H5Tset_sign(integer, H5T_SGN_NONE);
    return integer;
}

hid_t hdf5_row_type(enum trace_table table)
{
    static hid_t types[TABLE_COUNT];
    if (types[table] > 0)
        return types[table];
    types[table] = H5Tcreate(H5T_COMPOUND, trace_schemas[table].row_size);
    for (const struct trace_field *field = trace_schemas[table].fields; field->name; field++) {
        hsize_t length = field->length;
        hid_t value = hdf5_value_type(field->type, field->size);
        hid_t member = length > 1 ? H5Tarray_create2(value, 1, &length) : H5Tcopy(value);
        H5Tinsert(types[table], field->name, field->offset, member);
        H5Tclose(member);
        H5Tclose(value);
    }
    return types[table];
}

bool hdf5_read_rows(hid_t dataset, hid_t type, hsize_t first, hsize_t count, void *rows)
{
    hid_t stored = H5Dget_space(dataset), memory = H5Screate_simple(1, &count, NULL);
    bool good = H5Sselect_hyperslab(stored, H5S_SELECT_SET, &first, NULL, &count, NULL) >= 0 &&
                H5Dread(dataset, type, memory, stored, H5P_DEFAULT, rows) >= 0;
    H5Sclose(memory);
    H5Sclose(stored);
    return good;
}

bool hdf5_write_attribute(hid_t object, const char *name, enum value_type type, size_t size,
                          const void *value)
{
    hid_t stored = hdf5_value_type(type, size ? size : 1), space = H5Screate(H5S_SCALAR);
    hid_t attribute = H5Acreate2(object, name, stored, space, H5P_DEFAULT, H5P_DEFAULT);
    bool good = attribute >= 0 && H5Awrite(attribute, stored, value) >= 0;
    good = H5Aclose(attribute) >= 0 && good;
    H5Sclose(space);
    H5Tclose(stored);
    return good;
}

void hdf5_error_set(struct format_error *error, const char *path, const char *action)
{
    format_error_set(error, "%s: %s%s%s", path, action, cause[0] ? ": " : "", cause);
    cause[0] = '\0';
}
