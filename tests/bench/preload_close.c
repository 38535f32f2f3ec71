/* MPICH 4.0 over UCX's TCP can hang in MPI_Finalize: a rank that has closed its connections no longer answers
 * one that has yet to. A pause there, which is outside the run time, lets all ranks begin to close first. */
#include <dlfcn.h>
#include <unistd.h>

void *ucp_disconnect_nb(void *endpoint)
{
    static void *(*disconnect)(void *);
    if (!disconnect) {
        disconnect = dlsym(RTLD_NEXT, "ucp_disconnect_nb");
        usleep(20000);
    }
    return disconnect(endpoint);
}
