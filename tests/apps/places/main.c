/* Calls MPI from known places. The argument is a library to call. */
#include <dlfcn.h>

#include "tests/apps/places/told.h"

#ifdef REBUILT
#line 500
#endif

static inline __attribute__((always_inline)) void inlined(void)
{
    TOLD(MPI_Barrier, MPI_COMM_WORLD);
}

static __attribute__((noinline)) void called(int value)
{
    TOLD(MPI_Bcast, &value, 1, MPI_INT, 0, MPI_COMM_WORLD);
#ifdef REBUILT
    inlined();
#endif
}

int main(int argc, char **argv)
{
    TOLD(MPI_Init, &argc, &argv);
    inlined();
    called(1);
    inlined();
    if (argc > 1)
        ((void (*)(void))dlsym(dlopen(argv[1], RTLD_NOW), "in_library"))();
    TOLD(MPI_Finalize, );
    return 0;
}
