#include "collect/core/drain.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "collect/core/store.h"
#include "collect/core/writes.h"
#include "collect/format/hash.h"

#define PERIOD_SECONDS 2
#define PATIENCE_MILLISECONDS 2000

static struct {
    atomic_bool running, stopping;
    atomic_uint asked, served;
    sem_t wake;
    pthread_t thread;
    int live, journal, snapshot;
    uint64_t last_hash;
    struct sigaction earlier;
} drain;

static void write_snapshot(const char *copy, size_t size)
{
    /* The magic goes in last, so a copy that a kill cuts short is not read. The journal is whole without it.
     */
    tail_write((const struct live_head *)copy, drain.journal);
    static const char blank[MAGIC_SIZE];
    ssize_t body = (ssize_t)(size - MAGIC_SIZE);
    if (fdatasync(drain.journal) == 0 && pwrite(drain.snapshot, blank, MAGIC_SIZE, 0) == MAGIC_SIZE &&
        pwrite(drain.snapshot, copy + MAGIC_SIZE, (size_t)body, MAGIC_SIZE) == body &&
        pwrite(drain.snapshot, copy, MAGIC_SIZE, 0) == MAGIC_SIZE)
        fdatasync(drain.snapshot);
}

static void take_snapshot(void)
{
    struct stat status;
    store_lock(); /* threads go on appending, but none empties its slot */
    size_t size = fstat(drain.live, &status) == 0 ? (size_t)status.st_size : 0;
    char *copy = size >= sizeof(struct live_head) ? malloc(size) : NULL;
    bool whole = copy && pread(drain.live, copy, size, 0) == (ssize_t)size;
    store_unlock();
    uint64_t hash = whole ? hash_bytes(0, copy, size) : drain.last_hash;
    if (hash != drain.last_hash)
        write_snapshot(copy, size);
    drain.last_hash = hash;
    free(copy);
}

static void *drain_main(void *unused)
{
    for (bool last = false; !last;) {
        struct timespec deadline;
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec += PERIOD_SECONDS;
        sem_timedwait(&drain.wake, &deadline);
        unsigned asked = drain.asked;
        last = drain.stopping;
        take_snapshot();
        drain.served = asked;
    }
    return unused;
}

void drain_now(void)
{
    if (!drain.running)
        return;
    int saved = errno;
    unsigned ticket = ++drain.asked;
    sem_post(&drain.wake);
    /* Bounded, since a signal may have interrupted the holder of the store's lock. */
    for (int waited = 0; (int)(drain.served - ticket) < 0 && waited < PATIENCE_MILLISECONDS; waited++)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    errno = saved;
}

static void on_terminate(int number, siginfo_t *information, void *context)
{
    drain_now();
    if (drain.earlier.sa_flags & SA_SIGINFO) {
        drain.earlier.sa_sigaction(number, information, context);
    } else if (drain.earlier.sa_handler != SIG_DFL) {
        drain.earlier.sa_handler(number);
    } else {
        struct sigaction current;
        /* A later handler that chains to this one would not have chained to the default action. */
        if (sigaction(number, NULL, &current) == 0 && current.sa_sigaction == on_terminate) {
            sigaction(number, &drain.earlier, NULL);
            raise(number);
        }
    }
}

void drain_start(int live, int journal, const char *snapshot_path)
{
    drain.live = live;
    drain.journal = journal;
    drain.snapshot = open(snapshot_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (drain.snapshot < 0 || sem_init(&drain.wake, 0, 1) != 0)
        return;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    drain.running = pthread_create(&drain.thread, NULL, drain_main, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);

    if (sigaction(SIGTERM, NULL, &drain.earlier) != 0 || drain.earlier.sa_handler == SIG_IGN)
        return;
    struct sigaction action = drain.earlier;
    action.sa_sigaction = on_terminate;
    action.sa_flags |= SA_SIGINFO;
    sigaction(SIGTERM, &action, NULL);
}

void drain_stop(void)
{
    if (!drain.running)
        return;
    drain.running = false;
    drain.stopping = true;
    sem_post(&drain.wake);
    pthread_join(drain.thread, NULL);
    close(drain.snapshot);
}

void drain_forget_in_child(void)
{
    drain.running = false;
}
