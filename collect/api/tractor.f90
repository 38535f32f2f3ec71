! Marks regions of a Fortran program for PEAT's collector. Compile this file with the program: there is
! nothing to link, and without the collector the calls do nothing.
!
!     use tractor
!     call tractor_region_begin("solve")
!     call tractor_region_end("solve")
module tractor
    use, intrinsic :: iso_c_binding
    implicit none
    private
    public :: tractor_region_begin, tractor_region_end

    interface
        function dlsym(handle, name) bind(c)
            import :: c_ptr, c_char, c_funptr
            type(c_ptr), value :: handle
            character(kind=c_char), intent(in) :: name(*)
            type(c_funptr) :: dlsym
        end function
    end interface

    abstract interface
        subroutine hook_type(name, length, caller) bind(c)
            import :: c_char, c_size_t, c_intptr_t
            character(kind=c_char), intent(in) :: name(*)
            integer(c_size_t), value :: length
            integer(c_intptr_t), value :: caller
        end subroutine
    end interface

    logical, volatile, save :: searched = .false.
    type(c_funptr), volatile, save :: address = c_null_funptr

contains

    subroutine change_region(name, caller)
        character(len=*), intent(in) :: name
        integer(c_intptr_t), intent(in) :: caller
        procedure(hook_type), pointer :: hook
        if (.not. searched) then
            address = dlsym(c_null_ptr, "tractor_region_hook" // c_null_char)
            searched = .true.
        end if
        if (.not. c_associated(address)) return
        call c_f_procpointer(address, hook)
        call hook(name, len_trim(name, kind=c_size_t), caller)
    end subroutine

    ! Fortran cannot give its caller's address, so the region gets a site that is in no module.
    subroutine tractor_region_begin(name)
        character(len=*), intent(in) :: name
        call change_region(name, 1_c_intptr_t)
    end subroutine

    subroutine tractor_region_end(name)
        character(len=*), intent(in) :: name
        call change_region(name, 0_c_intptr_t)
    end subroutine
end module
