#include "collect/format/parallel_file.h"

#include <errno.h>

#ifdef H5_HAVE_PARALLEL

static struct {
    void (*failed)(void *context);
    void *context;
} watcher;

/* Takes HDF5's writes through MPI's profiling interface. An error handler on the file would not do, since
 * Open MPI calls a write that was cut short a success. */
int MPI_File_write_at(MPI_File file, MPI_Offset offset, const void *data, int count, MPI_Datatype type,
                      MPI_Status *status)
{
    errno = 0;
    int code = PMPI_File_write_at(file, offset, data, count, type, status), cause = errno;
    MPI_Count size = 0, written = 0;
    PMPI_Type_size_x(type, &size);
    if (code == MPI_SUCCESS && status != MPI_STATUS_IGNORE)
        PMPI_Get_elements_x(status, type, &written); /* HDF5 builds all its types from bytes */
    if (code != MPI_SUCCESS || (status != MPI_STATUS_IGNORE && written != size * count)) {
        hdf5_note_cause(cause,
                        code == MPI_SUCCESS ? "a write was cut short, as on a full disk" : "I/O error");
        watcher.failed(watcher.context);
    }
    return code;
}

hid_t parallel_file_create(const char *path, const void *communicator, hid_t access, hid_t transfer,
                           bool filters, void (*failed)(void *context), void *context)
{
    watcher.failed = failed;
    watcher.context = context;
    H5Pset_fapl_mpio(access, *(const MPI_Comm *)communicator, MPI_INFO_NULL);
    if (filters) {
        H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE);
        H5Pset_dxpl_mpio_collective_opt(transfer, H5FD_MPIO_INDIVIDUAL_IO);
    }
    return H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access);
}

#endif
