! Calls MPI from a module procedure, an external one and the main program.
module ocean
    implicit none
    include 'mpif.h'
contains
    subroutine settle()
        integer :: error
        call MPI_Barrier(MPI_COMM_WORLD, error)
    end subroutine
end module

subroutine spread_value()
    use ocean
    integer :: error, value(1)
    value = 1
    call MPI_Bcast(value, 1, MPI_INTEGER, 0, MPI_COMM_WORLD, error)
end subroutine

program tides
    use ocean
    integer :: error
    call MPI_Init(error)
    call settle()
    call spread_value()
    call MPI_Finalize(error)
end program
