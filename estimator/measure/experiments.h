/* What pet --measure does with a pair of processes. Both call each function. Times are nanoseconds. */
#pragma once

#include <mpi.h>
#include <stdbool.h>

#define LARGEST_SIZE (8 << 20)
#define BURST 4 /* small messages that one call completes */

struct pair {
    MPI_Comm comm;
    int self, other;
    char *buffers[2];
    double clock_cost;
    double delay; /* after which a message has surely arrived */
};

struct pair pair_open(MPI_Comm comm);
void pair_close(struct pair *pair);

static inline double now(void)
{
    return MPI_Wtime() * 1e9;
}

/* Runs `count` times, and returns the time of them all. That of the first process counts. */
typedef double experiment(struct pair *pair, int bytes, int count);

experiment time_one_way;      /* half a trip of ping-pong */
experiment time_two_one_way;  /* the same with two messages each way, one after the other */
experiment time_send;         /* the sends of ping-pong */
experiment time_late_receive; /* a receive whose message has arrived */
experiment time_exchange;     /* both send a message at once */
experiment time_burst;        /* both send BURST */
experiment time_empty_call;   /* a call that moves nothing */
experiment time_test;         /* the test that follows an eager send */
experiment time_poll;         /* a probe that finds nothing */
experiment time_allreduce, time_reduction, time_creation;

/* Whether a send completes while its receiver is inside MPI, but has not posted the receive. */
bool is_eager(struct pair *pair, int bytes);

/* Whether a receive completes while its sender stays outside MPI. `one_way` is the time of such a message. */
bool is_pulled(struct pair *pair, int bytes, double one_way);
