/* Waits for a thread to be inside an MPI call, by looking at its stack. No pause can promise that on a busy
 * machine. One thread of a process asks at a time. */
#pragma once

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#define INSIDE_FRAMES 64
#define INSIDE_SIGNAL (SIGRTMIN + 3)
#define INSIDE_FILE "inside"

static void *inside_frames[INSIDE_FRAMES];
static _Atomic int inside_depth;

static inline void inside_take_stack(int number)
{
    (void)number;
    inside_depth = backtrace(inside_frames, INSIDE_FRAMES); // NOLINT(bugprone-signal-handler)
}

static inline int is_inside_mpi(pthread_t thread)
{
    inside_take_stack(0); /* the first use loads the unwinder, which a handler must not */
    inside_depth = -1;
    signal(INSIDE_SIGNAL, inside_take_stack);
    pthread_kill(thread, INSIDE_SIGNAL);
    while (inside_depth < 0)
        usleep(100);
    Dl_info place;
    for (int i = 0; i < inside_depth; i++)
        if (dladdr(inside_frames[i], &place) && strstr(place.dli_fname, "/libmpi"))
            return 1;
    return 0;
}

/* Until the thread has been seen there so many times, a millisecond or more apart. */
static inline void await_inside_mpi(pthread_t thread, int times)
{
    for (; times > 0; times -= is_inside_mpi(thread))
        usleep(1000);
}

static pthread_t inside_caller;

static inline void *inside_tell(void *times)
{
    await_inside_mpi(inside_caller, (int)(size_t)times);
    close(creat(INSIDE_FILE, 0600));
    return NULL;
}

/* Has another rank's await_other_rank return once the caller has been seen inside its next call. */
static inline void tell_when_inside_mpi(size_t times)
{
    inside_caller = pthread_self();
    pthread_create(&(pthread_t){0}, NULL, inside_tell, (void *)times);
}

static inline void await_other_rank(void)
{
    while (unlink(INSIDE_FILE) != 0)
        usleep(1000);
}
