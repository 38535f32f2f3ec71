/* MPICH polls without ever yielding, so more ranks than cores would take minutes. This makes it sleep. */
#include <dlfcn.h>
#include <time.h>

#define IDLE_POLLS 8

unsigned ucp_worker_progress(void *worker)
{
    static unsigned (*progress)(void *);
    static _Thread_local unsigned idle;
    if (!progress)
        progress = dlsym(RTLD_NEXT, "ucp_worker_progress");
    if (!progress) /* the program opened MPI privately */
        progress = dlsym(dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD), "ucp_worker_progress");
    unsigned events = progress(worker);
    idle = events ? 0 : idle + 1;
    if (idle > IDLE_POLLS) {
        idle = 0;
        nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
    }
    return events;
}
