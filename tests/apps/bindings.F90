! Built once for each of Fortran's bindings. Every MPI call here is made exactly once by each rank, or in
! the callback, and is on a line of its own: the test reads this file.
module calls
#if defined(USE_F08)
    use mpi_f08
#define HANDLE(kind) type(kind)
#define STATUS type(MPI_Status) :: status
#else
#if defined(USE_MODULE)
    use mpi
#endif
#define HANDLE(kind) integer
#define STATUS integer :: status(MPI_STATUS_SIZE)
#endif
    implicit none
#if !defined(USE_F08) && !defined(USE_MODULE)
    include 'mpif.h'
#endif
contains
    subroutine on_delete(comm, key, value, state, error)
        HANDLE(MPI_Comm) :: comm
        integer :: key, error
        integer(kind=MPI_ADDRESS_KIND) :: value, state
        call MPI_Barrier(MPI_COMM_WORLD, error)
        error = MPI_SUCCESS
    end subroutine
end module

program bindings
    use calls
    use tractor
    implicit none
    interface
        subroutine call_from_c() bind(c)
        end subroutine
    end interface
    integer :: error, rank, peer, key, length, out(4), in(8), counts(2) = [1, 1], places(2) = [0, 1]
    integer(kind=MPI_ADDRESS_KIND) :: value = 42, state = 0
    character(len=MPI_MAX_OBJECT_NAME) :: name
    double precision :: now
    logical :: found
    HANDLE(MPI_Comm) :: copy
    HANDLE(MPI_Request) :: requests(2)
    HANDLE(MPI_Datatype) :: pair
    HANDLE(MPI_File) :: file
    STATUS

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    peer = 1 - rank
    out = rank
    now = MPI_Wtime()
    call MPI_Comm_dup(MPI_COMM_WORLD, copy, error)
    call MPI_Comm_set_name(copy, "copy", error)
    call MPI_Comm_get_name(copy, name, length, error)
    if (name /= "copy") error stop "name"
    call MPI_Type_contiguous(2, MPI_INTEGER, pair, error)
    call MPI_Type_commit(pair, error)
    call tractor_region_begin("exchange")
    call MPI_Irecv(in, 8, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, copy, requests(1), error)
    call MPI_Isend(out, 2, pair, peer, 16, copy, requests(2), error)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
    call MPI_Sendrecv(out, 1, MPI_INTEGER, peer, 4, in, 8, MPI_INTEGER, peer, 4, copy, status, error)
    call tractor_region_end("exchange")
    call MPI_Type_free(pair, error)
    call MPI_Allreduce(MPI_IN_PLACE, out, 4, MPI_INTEGER, MPI_SUM, copy, error)
    if (any(out /= 1)) error stop "sum"
    call MPI_Gatherv(out, 1, MPI_INTEGER, in, counts, places, MPI_INTEGER, 0, copy, error)
    call MPI_Pcontrol(0)
    call call_from_c()
    call MPI_File_open(copy, "data", MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, file, error)
    call MPI_File_write_all(file, out, 4, MPI_INTEGER, status, error)
    call MPI_File_close(file, error)
    call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, key, state, error)
    call MPI_Comm_set_attr(copy, key, value, error)
    call MPI_Comm_get_attr(copy, key, state, found, error)
    if (.not. found .or. state /= 42 .or. now < 0) error stop "attribute"
    call MPI_Comm_free(copy, error)
    call MPI_Finalize(error)
end program
