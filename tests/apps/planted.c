/* planted SCENE...: programs on 4 ranks whose delays are known. Each rank times its own calls and writes
 * "name line entry exit" to log.RANK, so the truth holds however late the machine wakes a sleeper. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "tractor.h"

#define REPEATS 3
#define DELAY_MS 80
#define WORLD MPI_COMM_WORLD
#define ONE &value, 1, MPI_INT

static int rank, value, result[4];
static FILE *log_file;

static long long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

#define TIMED(name, call) \
    do { \
        long long entry = now(); \
        call; \
        fprintf(log_file, "%s %d %lld %lld\n", name, __LINE__, entry, now()); \
    } while (0)

static void compute(int milliseconds)
{
    nanosleep(&(struct timespec){0, milliseconds * 1000000L}, NULL);
}

static void delay(int culprit)
{
    if (rank == culprit)
        compute(DELAY_MS);
}

static void point_to_point(void)
{
    delay(rank == 1 || rank == 2 ? rank : -1);
    if (rank == 0)
        TIMED("late_sender", MPI_Recv(ONE, 1, 0, WORLD, MPI_STATUS_IGNORE));
    if (rank == 1)
        TIMED("late_sender", MPI_Send(ONE, 0, 0, WORLD));
    if (rank == 2)
        TIMED("late_receiver", MPI_Recv(ONE, 3, 0, WORLD, MPI_STATUS_IGNORE));
    if (rank == 3)
        TIMED("late_receiver", MPI_Ssend(ONE, 2, 0, WORLD));
}

static void barrier(void)
{
    delay(2);
    TIMED("wait_at_barrier", MPI_Barrier(WORLD));
}

static void rooted(void)
{
    delay(3);
    TIMED("late_broadcast", MPI_Bcast(ONE, 3, WORLD));
    delay(1);
    TIMED("early_reduce", MPI_Reduce(&value, result, 1, MPI_INT, MPI_SUM, 2, WORLD));
}

/* The odd half is in reverse order, so a position taken for a world rank shows. */
static void halves(void)
{
    MPI_Comm half;
    MPI_Request request;
    MPI_Comm_split(WORLD, rank % 2, rank % 2 ? -rank : rank, &half);
    delay(rank % 2 ? 3 : 2);
    if (rank % 2) {
        TIMED("wait_at_nxn", MPI_Allreduce(&value, result, 1, MPI_INT, MPI_SUM, half));
    } else if (rank == 2) {
        TIMED("wait_at_nxn", MPI_Iallgather(ONE, result, 1, MPI_INT, half, &request));
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        MPI_Iallgather(ONE, result, 1, MPI_INT, half, &request);
        TIMED("wait_at_nxn", MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
    MPI_Comm_free(&half);
}

/* Rank 3 is late, and 2, 1 and 0 only pass that on. */
static void chain(void)
{
    TIMED("chain_start", MPI_Barrier(WORLD));
    delay(3);
    if (rank < 3)
        TIMED("chain_receive", MPI_Recv(ONE, rank + 1, 0, WORLD, MPI_STATUS_IGNORE));
    if (rank > 0)
        TIMED("chain_send", MPI_Send(ONE, rank - 1, 0, WORLD));
}

/* Load balance is 2.5 / 4. */
static void ramp(void)
{
    tractor_region_begin("ramp");
    TIMED("ramp_work", compute(DELAY_MS * (rank + 1) / 4));
    TIMED("ramp", MPI_Allreduce(&value, result, 1, MPI_INT, MPI_SUM, WORLD));
    tractor_region_end("ramp");
}

/* Load balance is 1, and serialisation 1 / 4. */
static void relay(void)
{
    tractor_region_begin("relay");
    if (rank > 0)
        MPI_Recv(ONE, rank - 1, 0, WORLD, MPI_STATUS_IGNORE);
    TIMED("relay_work", compute(DELAY_MS / 2));
    if (rank < 3)
        MPI_Send(ONE, rank + 1, 0, WORLD);
    MPI_Barrier(WORLD);
    tractor_region_end("relay");
}

/* Every pair plays ping-pong. */
static void rallies(void)
{
    for (int step = 0; step < 120; step++) {
        int peer = rank ^ (1 + step % 3);
        for (int turn = 0; turn < 2; turn++)
            if ((rank < peer) == turn)
                TIMED("rally", MPI_Send(ONE, peer, 0, WORLD));
            else
                TIMED("rally", MPI_Recv(ONE, peer, 0, WORLD, MPI_STATUS_IGNORE));
    }
    compute(10 * DELAY_MS);
}

static void lose(void)
{
    static MPI_Request forgotten;
    if (rank == 0)
        TIMED("lost", MPI_Send(ONE, 1, 77, WORLD));
    if (rank == 2)
        TIMED("lost", MPI_Isend(ONE, 3, 5, WORLD, &forgotten));
    if (rank == 3)
        MPI_Recv(ONE, 2, 5, WORLD, MPI_STATUS_IGNORE);
}

static void die_soon(void)
{
    timer_t timer;
    timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL},
                 &timer);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 500000000}, NULL);
}

#define STUCK(call) (fprintf(log_file, "stuck %d 0 0\n", __LINE__), fflush(log_file), call)

/* 0 waits for 1, 1 for 2, and 2 for 0. Rank 3 is only held up. */
static void deadlock(void)
{
    MPI_Request request;
    die_soon();
    if (rank == 0)
        STUCK(MPI_Recv(ONE, 1, 0, WORLD, MPI_STATUS_IGNORE));
    if (rank == 1)
        STUCK(MPI_Ssend(ONE, 2, 0, WORLD));
    if (rank == 2 && MPI_Irecv(ONE, 0, 0, WORLD, &request) == MPI_SUCCESS)
        STUCK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    STUCK(MPI_Barrier(WORLD));
}

static void endless(void)
{
    die_soon();
    for (;;) {
        MPI_Sendrecv(ONE, (rank + 1) % 4, 0, result, 1, MPI_INT, (rank + 3) % 4, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Allreduce(&value, result, 1, MPI_INT, MPI_SUM, WORLD);
    }
}

int main(int argc, char **argv)
{
#define SCENE(name) \
    { \
#name, name \
    }
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {SCENE(point_to_point), SCENE(barrier),  SCENE(rooted), SCENE(halves),
                  SCENE(chain),          SCENE(ramp),     SCENE(relay),  SCENE(rallies),
                  SCENE(lose),           SCENE(deadlock), SCENE(endless)};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    char name[32];
    snprintf(name, sizeof name, "log.%d", rank);
    log_file = fopen(name, "w");
    for (int word = 1; word < argc; word++)
        for (size_t scene = 0; scene < sizeof scenes / sizeof *scenes; scene++)
            for (int i = 0; i < REPEATS && strcmp(argv[word], scenes[scene].name) == 0; i++) {
                MPI_Barrier(WORLD);
                scenes[scene].play();
            }
    fclose(log_file);
    return MPI_Finalize();
}
