/* odd_shapes SHAPE CALLS: one rank talks to itself in a way that a tracer is seldom tuned for, and prints
 * the nanoseconds for a call. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OUTSTANDING = 100000, THREADS = 64, POLLS = 1000, MAX_TAG = 32767 };

static long calls;

static void exchange(int source, int tag, MPI_Comm comm)
{
    int out = 0, in;
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Irecv(&in, 1, MPI_INT, source, tag, comm, &requests[0]);
    MPI_Isend(&out, 1, MPI_INT, 0, tag, comm, &requests[1]);
    MPI_Waitall(2, requests, statuses);
}

static void halo(void)
{
    for (long done = 0; done < calls; done += 3)
        exchange(0, 0, MPI_COMM_WORLD);
}

static void wildcards(void)
{
    for (long done = 0; done < calls; done += 3)
        exchange(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD);
}

static void tags(void)
{
    for (long done = 0; done < calls; done += 3)
        exchange(0, (int)(done % MAX_TAG), MPI_COMM_WORLD);
}

static void outstanding(void)
{
    static MPI_Request requests[2 * OUTSTANDING];
    static MPI_Status statuses[2 * OUTSTANDING];
    static int values[2 * OUTSTANDING];
    for (long done = 0; done < calls; done += 2L * OUTSTANDING) {
        for (int i = 0; i < OUTSTANDING; i++)
            MPI_Irecv(&values[i], 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[i]);
        for (int i = OUTSTANDING; i < 2 * OUTSTANDING; i++)
            MPI_Isend(&values[i], 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[i]);
        MPI_Waitall(2 * OUTSTANDING, requests, statuses);
    }
}

static void communicators(void)
{
    for (long done = 0; done < calls; done += 5) {
        MPI_Comm comm;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        exchange(0, 0, comm);
        MPI_Comm_free(&comm);
    }
}

static void *work(void *tag)
{
    for (long done = 0; done < calls / THREADS; done += 3)
        exchange(0, *(const int *)tag, MPI_COMM_WORLD);
    return NULL;
}

static void threads(void)
{
    pthread_t workers[THREADS];
    int own_tags[THREADS];
    for (int i = 0; i < THREADS; i++) {
        own_tags[i] = i;
        pthread_create(&workers[i], NULL, work, &own_tags[i]);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i], NULL);
}

static void polling(void)
{
    for (long done = 0; done < calls; done += POLLS) {
        int out = 0, in, flag;
        MPI_Request request;
        MPI_Irecv(&in, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
        for (int i = 3; i < POLLS; i++)
            MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
        MPI_Send(&out, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } shapes[] = {{"halo", halo},
                  {"master", wildcards},
                  {"tags", tags},
                  {"outstanding", outstanding},
                  {"communicators", communicators},
                  {"threads", threads},
                  {"polling", polling}};
    for (size_t i = 0; argc == 3 && i < sizeof shapes / sizeof *shapes; i++) {
        if (strcmp(argv[1], shapes[i].name) != 0)
            continue;
        int provided;
        calls = strtol(argv[2], NULL, 10);
        MPI_Init_thread(&argc, &argv, shapes[i].run == threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                        &provided);
        double start = MPI_Wtime();
        shapes[i].run();
        printf("%.1f\n", (MPI_Wtime() - start) * 1e9 / (double)calls);
        return MPI_Finalize();
    }
    fputs("usage: odd_shapes halo|master|tags|outstanding|communicators|threads|polling CALLS\n", stderr);
    return 2;
}
