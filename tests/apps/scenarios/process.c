/* What programs do around their MPI calls: threads, callbacks, children, regions, and dying. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <tractor.h>

#include "scenario.h"
#include "tests/apps/inside.h"

#define THREADS 8
#define WAVES 20

static void swap(int tag)
{
    char bytes[1000] = "";
    MPI_Sendrecv_replace(bytes, tag, MPI_BYTE, !rank, tag, !rank, tag, WORLD, MPI_STATUS_IGNORE);
}

static void *work_in_thread(void *number)
{
    MPI_Request requests[2];
    int tag = (int)(intptr_t)number;
    char bytes[1000];
    tractor_region_begin("worker"); /* ends with the thread */
    for (int i = 0; i < 5; i++) {
        MPI_Irecv(bytes, sizeof bytes, MPI_BYTE, !rank, tag, WORLD, &requests[0]);
        MPI_Isend(out, tag, MPI_BYTE, !rank, tag, WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    return NULL;
}

static void *wait_in_thread(void *request)
{
    MPI_Wait(request, MPI_STATUS_IGNORE);
    return NULL;
}

SCENARIO(threads, START_THREADS)
{
    pthread_t threads[THREADS];
    MPI_Request request;
    for (intptr_t wave = 0; wave < WAVES; wave++) {
        for (int i = 0; i < THREADS; i++)
            CHECK(pthread_create(&threads[i], NULL, work_in_thread, (void *)(wave * THREADS + i + 1)) == 0);
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
    }
    MPI_Irecv(in, 999, MPI_BYTE, MPI_ANY_SOURCE, 999, WORLD, &request);
    pthread_create(threads, NULL, wait_in_thread, &request);
    MPI_Send(out, 999, MPI_BYTE, !rank, 999, WORLD);
    pthread_join(*threads, NULL);
}

static void *receive_from_any(void *comm)
{
    MPI_Recv(in, 8, MPI_BYTE, MPI_ANY_SOURCE, 1, *(MPI_Comm *)comm, MPI_STATUS_IGNORE);
    return NULL;
}

/* Rank 0 frees a communicator while another of its threads waits for a message on it. */
SCENARIO(freed_while_waiting, START_THREADS)
{
    MPI_Comm comm;
    pthread_t thread;
    MPI_Comm_split(WORLD, 0, -rank, &comm);
    if (rank == 0) {
        pthread_create(&thread, NULL, receive_from_any, &comm);
        await_inside_mpi(thread, 20);
        MPI_Comm_free(&comm);
    }
    MPI_Barrier(WORLD);
    if (rank == 0)
        pthread_join(thread, NULL);
    else
        MPI_Send(out, 1, MPI_BYTE, 1, 1, comm);
}

static int on_delete(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)state;
    swap((int)(intptr_t)value);
    return MPI_SUCCESS;
}

/* The second callback runs inside MPI_Finalize. */
SCENARIO(callbacks, START_SINGLE)
{
    int key;
    MPI_Comm copy;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, NULL);
    MPI_Comm_dup(WORLD, &copy);
    MPI_Comm_set_attr(copy, key, (void *)1);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, (void *)2);
    MPI_Comm_free(&copy);
}

SCENARIO(children, START_SINGLE)
{
    int status;
    swap(1);
    pid_t child = fork();
    if (child == 0) {
        for (int i = 0; i < 10000; i++) {
            tractor_region_begin("child");
            tractor_region_end("child");
        }
        _exit(5);
    }
    CHECK(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 5);
    CHECK(WEXITSTATUS(system("ls / >/dev/null; exit 6")) == 6);
    swap(2);
}

static void on_child(int number)
{
    _exit(number);
}

static bool has_open_file(const char *extension)
{
    for (int file = 0; file < 1024; file++) {
        char link[32], target[4096] = "";
        snprintf(link, sizeof link, "/proc/self/fd/%d", file);
        if (readlink(link, target, sizeof target - 1) > 0 && strstr(target, extension))
            return true;
    }
    return false;
}

/* Nothing of the collector shows, through flushes and the final write. */
SCENARIO(unchanged, START_ITSELF)
{
    CHECK(chdir("/") == 0);
    MPI_Init(NULL, NULL);
    CHECK(chdir("/usr") == 0);
    for (int i = 0; i < 20000; i++) {
        errno = EDOM;
        MPI_Send(out, 1, MPI_BYTE, MPI_PROC_NULL, 0, WORLD);
        CHECK(errno == EDOM);
    }
    signal(SIGCHLD, on_child);
    MPI_Finalize();
    CHECK(wait(NULL) < 0 && errno == ECHILD);
    int finalized;
    MPI_Finalized(&finalized);
    CHECK(finalized);
    CHECK(!has_open_file(".journal") && !has_open_file(".live"));
}

SCENARIO(regions, START_SINGLE)
{
    tractor_region_begin("outer");
    for (int i = 0; i < 2; i++) {
        tractor_region_begin("inner");
        MPI_Barrier(WORLD);
        tractor_region_end("inner");
    }
    tractor_region_end("never begun");
    tractor_region_begin("left open");
    swap(1);
    tractor_region_end("outer");
    MPI_Pcontrol(3);
    swap(2);
    MPI_Pcontrol(-3);
}

/* Each argument is a level, after which the ranks swap a message whose tag counts up from 1. */
SCENARIO(levels, START_SINGLE)
{
    for (int i = 0; arguments[i]; i++) {
        MPI_Pcontrol(atoi(arguments[i]));
        swap(i + 1);
        MPI_Barrier(WORLD);
    }
}

/* Six messages on one channel, told apart by size. The ranks' regions are 2 to 5, and 3 to 6. */
SCENARIO(shifted_gates, START_SINGLE)
{
    for (int bytes = 1; bytes <= 6; bytes++) {
        MPI_Pcontrol(bytes == 2 + rank ? 1 : bytes == 6 + rank ? -1 : 0);
        if (rank == 0)
            MPI_Send(out, bytes, MPI_BYTE, 1, 0, WORLD);
        else
            MPI_Recv(in, 100, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
    }
}

static long long nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* Two barriers, so many milliseconds apart. Reports the time between them, and that around them. */
SCENARIO(timed, START_SINGLE)
{
    long long before = nanoseconds();
    MPI_Barrier(WORLD);
    long long start = nanoseconds();
    usleep(1000 * (unsigned)atoi(*arguments));
    long long end = nanoseconds();
    MPI_Barrier(WORLD);
    REPORT("%lld %lld\n", end - start, nanoseconds() - before);
}

/* Asks whether MPI has started, as a library may in each of its own calls. */
SCENARIO(late_start, START_ITSELF)
{
    for (int i = 0, started; i < atoi(*arguments); i++)
        MPI_Initialized(&started);
    MPI_Init(NULL, NULL);
    MPI_Barrier(WORLD);
    MPI_Finalize();
}

/* After 5000 sends and a swap rank 1 waits for a message, and rank 0 ends as the argument says. With a
 * second argument it first makes that file, and waits for it to be removed. */
SCENARIO(ending, START_SINGLE)
{
    for (int i = 0; i < 5000; i++)
        MPI_Send(out, 1, MPI_BYTE, MPI_PROC_NULL, 0, WORLD);
    swap(1);
    if (rank == 1) {
        tell_when_inside_mpi(1);
        MPI_Recv(in, 1, MPI_BYTE, 0, 2, WORLD, MPI_STATUS_IGNORE);
    }
    await_other_rank();
    if (arguments[1])
        close(creat(arguments[1], 0600));
    while (arguments[1] && access(arguments[1], F_OK) == 0)
        usleep(1000);
    if (strcmp(*arguments, "abort") == 0)
        MPI_Abort(WORLD, 3);
    if (strcmp(*arguments, "exit") == 0)
        exit(3);
    raise(atoi(*arguments));
    exit(4);
}

static void *wait_for_ever(void *ready)
{
    MPI_Send(out, 1, MPI_BYTE, MPI_PROC_NULL, 0, WORLD);
    pthread_barrier_wait(ready);
    MPI_Probe(0, 1, WORLD, MPI_STATUS_IGNORE);
    return NULL;
}

SCENARIO(stuck_threads, START_THREADS)
{
    pthread_t threads[THREADS];
    pthread_barrier_t ready;
    pthread_barrier_init(&ready, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, wait_for_ever, &ready);
    pthread_barrier_wait(&ready);
    for (int i = 0; i < THREADS; i++)
        await_inside_mpi(threads[i], 1);
    raise(SIGKILL);
}

static void die_in(long microseconds)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    struct itimerspec delay = {.it_value = {microseconds / 1000000, microseconds % 1000000 * 1000 + 1}};
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 && timer_settime(timer, 0, &delay, NULL) == 0);
}

static void *die_after_next_file(void *watch)
{
    char event[4096];
    CHECK(read((int)(intptr_t)watch, event, sizeof event) > 0);
    die_in(atol(arguments[1]));
    return NULL;
}

/* running|finalizing|writing MICROSECONDS: is killed so long after that begins. The file progress.RANK counts
 * the completed calls of MPI_Sendrecv. */
SCENARIO(killed, START_SINGLE)
{
    char name[32];
    snprintf(name, sizeof name, "progress.%d", rank);
    int file = open(name, O_RDWR | O_CREAT, 0600);
    CHECK(ftruncate(file, sizeof(int64_t)) == 0);
    volatile int64_t *done = mmap(NULL, sizeof *done, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    bool running = strcmp(*arguments, "running") == 0;
    MPI_Barrier(WORLD);
    if (running && rank == 0)
        die_in(atol(arguments[1]));
    for (int i = 0; running || i < 100000; i++) {
        int peer = i % 4 ? MPI_PROC_NULL : rank;
        MPI_Sendrecv(out, i % 199, MPI_BYTE, peer, i % 30000, in, 200, MPI_BYTE, peer, MPI_ANY_TAG, WORLD,
                     MPI_STATUS_IGNORE);
        ++*done;
    }
    MPI_Barrier(WORLD);
    if (rank == 0 && strcmp(*arguments, "finalizing") == 0) {
        die_in(atol(arguments[1]));
    } else if (rank == 0) {
        intptr_t watch = inotify_init1(IN_CLOEXEC);
        CHECK(inotify_add_watch((int)watch, ".", IN_CREATE) >= 0);
        pthread_create(&(pthread_t){0}, NULL, die_after_next_file, (void *)watch);
    }
}
