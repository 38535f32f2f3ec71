/* The start and end of MPI, which are those of the trace, and MPI_Pcontrol. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "collect/core/drain.h"
#include "collect/core/nesting.h"
#include "collect/core/regions.h"
#include "collect/mpi/communicators.h"
#include "collect/mpi/filter.h"

#define SPAWNED_SUFFIX "-spawn"
#define MAX_PCONTROL_DEPTH 256 /* a program that only ever switches on would nest without end */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool opened;

/* The world model and the sessions that are not finalised. A group lasts only as long as its own. */
static struct user {
    uint64_t session; /* 0 for the world model */
    MPI_Group world;
    struct user *next;
} * users;

static uint64_t session_of(const struct mpi_call *call)
{
#ifdef MPI_SESSION_NULL
    const MPI_Session *session =
        call_has(call, ROLE_SESSION) ? ARGUMENT(call, MPI_Session *, ROLE_SESSION) : NULL;
    return session ? KEY(*session) : 0;
#else
    return call_has(call, ROLE_SESSION);
#endif
}

static bool find_world(const struct mpi_call *call, MPI_Group *world)
{
#ifdef MPI_SESSION_NULL
    if (call_has(call, ROLE_SESSION))
        return PMPI(Group_from_session_pset)(*ARGUMENT(call, MPI_Session *, ROLE_SESSION), "mpi://WORLD",
                                             world) == MPI_SUCCESS;
#endif
    return !call_has(call, ROLE_SESSION) && PMPI(Comm_group)(MPI_COMM_WORLD, world) == MPI_SUCCESS;
}

static void start_using(struct mpi_call *call)
{
    bool session = call_has(call, ROLE_SESSION);
    int level = MPI_THREAD_MULTIPLE;
    MPI_Comm parent = MPI_COMM_NULL;
    if (!session) {
        PMPI(Query_thread)(&level);
        PMPI(Comm_get_parent)(&parent);
    }
    mpi_is_threaded |= level == MPI_THREAD_MULTIPLE;
    struct user *user = malloc(sizeof *user);
    if (!user || !find_world(call, &user->world)) {
        free(user);
        return;
    }
    user->session = session_of(call);
    user->next = users;
    users = user;
    members_set_world(user->world);
    if (!opened) {
        opened = true;
        PMPI(Group_rank)(user->world, &own_world_rank);
        recorder_open(call->base->thread, own_world_rank, members_world_size,
                      parent == MPI_COMM_NULL ? "" : SPAWNED_SUFFIX);
    }
    if (!session)
        comm_add_predefined();
}

static void init_after(struct mpi_call *call)
{
    if (call->result == MPI_SUCCESS) {
        pthread_mutex_lock(&lock);
        start_using(call);
        pthread_mutex_unlock(&lock);
        call->base->signature.kind = KIND_INIT;
        call->base->end = clock_now(); /* opening the trace is no part of the program's wall time */
    }
    call_commit(call);
    filter_note_init(call->base);
}

const struct family init_family = {NULL, init_after, false};

/* Returns whether it was the last. The world model's group is left to MPI_Finalize, whose callbacks need it.
 */
static bool stop_using(uint64_t session)
{
    struct user **link = &users;
    while (*link && (*link)->session != session)
        link = &(*link)->next;
    struct user *user = *link;
    if (!user)
        return false;
    *link = user->next;
    if (users)
        members_set_world(users->world);
    if (session)
        PMPI(Group_free)(&user->world);
    free(user);
    return !users;
}

static void finalize_before(struct mpi_call *call)
{
    pthread_mutex_lock(&lock);
    call->kept = stop_using(session_of(call));
    pthread_mutex_unlock(&lock);
    if (!call->kept)
        return;
    nesting_close_regions(call->base->thread);
    call->base->level = call->base->thread->level;
    call->base->signature.kind = KIND_FINALIZE;
}

static void finalize_after(struct mpi_call *call)
{
    call_commit(call);
    if (call->kept && !call_has(call, ROLE_SESSION)) {
        filter_stop();
        recorder_finish();
    }
}

const struct family finalize_family = {finalize_before, finalize_after, false};

/* A session may follow another, so only the end of the process says that the last has ended. */
__attribute__((destructor)) static void finish_sessions(void)
{
    if (opened && !users && store_is_open()) {
        filter_stop();
        recorder_finish();
    }
}

static void abort_before(struct mpi_call *call)
{
    recorder_enter(call->base); /* so that the copy has this call */
    call->base->thread->state = THREAD_BUSY;
    drain_now();
}

const struct family abort_family = {abort_before, call_commit_plain, false};

static size_t name_region(char *name, size_t size, int level)
{
    return (size_t)snprintf(name, size, "Pcontrol %ld", labs(level));
}

static THREAD_LOCAL uint64_t outermost_region;

/* A positive level begins a region and its negative ends it, with the calls themselves left outside. */
static void pcontrol_before(struct mpi_call *call)
{
    int level = ARGUMENT(call, int, ROLE_LEVEL);
    struct thread *thread = call->base->thread;
    char name[32];
    if (!(call->kept = filter_has_level(level)) || level > 0)
        return;
    nesting_close_region(thread, region_key(name, name_region(name, sizeof name, level)));
    if (filter_add_level(call->base, level) <= 0) {
        while (outermost_region && nesting_has_region(thread, outermost_region))
            nesting_close_region(thread, outermost_region);
        outermost_region = 0;
    }
    call->base->level = thread->level;
}

static void pcontrol_after(struct mpi_call *call)
{
    int level = ARGUMENT(call, int, ROLE_LEVEL);
    char name[32];
    call_commit(call);
    if (!call->kept || level < 0 || filter_add_level(call->base, level) <= 0 ||
        call->base->thread->level >= MAX_PCONTROL_DEPTH)
        return;
    size_t length = name_region(name, sizeof name, level);
    region_open(call->base->thread, name, length, call->caller);
    if (!outermost_region)
        outermost_region = region_key(name, length);
}

const struct family pcontrol_family = {pcontrol_before, pcontrol_after, false};
