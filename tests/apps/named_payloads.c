/* named_payloads SEED ROUNDS THREADS: random traffic in which each payload names the call that sent it.
 * All ranks draw the same plan and follow it in order, so nothing deadlocks. Each thread writes to
 * log.RANK.THREAD the calls that start operations, and what each receive really got. */
#include <mpi.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "collect/format/hash.h"
#include "tractor.h"

#define MESSAGES 24
#define MAX_INTS 20000
#define MAX_THREADS 8
#define REQUESTS (2 * MESSAGES + 1)
enum { TAGS = 3, TAG_RING = 50, TAG_NEVER_SENT };

struct worker {
    int thread, calls, requests, receives;
    uint64_t plan, own; /* the states of two generators: shared by all ranks, and not */
    bool gate_open;
    FILE *log;
    MPI_Comm base, comm;
    MPI_Request request[REQUESTS];
    int posts[MESSAGES];
    int out[MESSAGES][MAX_INTS], in[MESSAGES][MAX_INTS];
};

static int world_rank, world_size, seed, rounds, threads;

static int draw(uint64_t *state, int range)
{
    *state = hash_mix(*state, 1);
    return (int)(*state % (uint64_t)range);
}

static void maybe_toggle_gate(struct worker *worker)
{
    if (threads == 1 && draw(&worker->own, worker->gate_open ? 30 : 8) == 0)
        MPI_Pcontrol((worker->gate_open = !worker->gate_open) ? 1 : -1);
}

/* `instance` is -1 but for a collective. */
static void note(struct worker *worker, const char *function, int instance)
{
    maybe_toggle_gate(worker);
    fprintf(worker->log, "call %s %d %d\n", function, worker->gate_open, instance);
    worker->calls++;
}
#define START(function, ...) (note(worker, #function, -1), function(__VA_ARGS__))
#define COLLECTIVE(function, ...) (note(worker, #function, instance), function(__VA_ARGS__))
#define NEW_REQUEST (&worker->request[worker->requests++])

/* For the next call. */
static int *sign(const struct worker *worker, int *payload, int count, int tag)
{
    payload[0] = world_rank;
    payload[1] = worker->calls;
    payload[2] = count * (int)sizeof(int);
    payload[3] = tag;
    return payload;
}

static void note_arrival(struct worker *worker, int post, const int *payload)
{
    fprintf(worker->log, "got %d %d %d %d %d\n", post, payload[0], payload[1], payload[2], payload[3]);
}

static void send_one(struct worker *worker, int *buffer, int count, int peer, int tag, bool may_block)
{
    MPI_Comm comm = worker->comm;
    MPI_Request freed;
    sign(worker, buffer, count, tag);
    switch (draw(&worker->own, may_block ? 9 : 6)) {
    case 0:
        START(MPI_Issend, buffer, count, MPI_INT, peer, tag, comm, NEW_REQUEST);
        break;
    case 1:
        START(MPI_Bsend, buffer, count, MPI_INT, peer, tag, comm);
        break;
    case 2:
        MPI_Send_init(buffer, count, MPI_INT, peer, tag, comm, NEW_REQUEST);
        START(MPI_Start, &worker->request[worker->requests - 1]);
        break;
    case 3:
        START(MPI_Ibsend, buffer, count, MPI_INT, peer, tag, comm, &freed);
        MPI_Request_free(&freed);
        break;
    case 4:
    case 5:
        START(MPI_Isend, buffer, count, MPI_INT, peer, tag, comm, NEW_REQUEST);
        break;
    case 6:
        START(MPI_Ssend, buffer, count, MPI_INT, peer, tag, comm);
        break;
    default:
        START(MPI_Send, buffer, count, MPI_INT, peer, tag, comm);
    }
}

static void receive_one(struct worker *worker, int peer, int tag)
{
    MPI_Comm comm = worker->comm;
    MPI_Message message;
    MPI_Status status;
    int *buffer = worker->in[worker->receives], found = 0;
    worker->posts[worker->receives++] = worker->calls;
    switch (draw(&worker->own, 8)) {
    case 0:
        START(MPI_Recv, buffer, MAX_INTS, MPI_INT, peer, tag, comm, MPI_STATUS_IGNORE);
        break;
    case 1:
        MPI_Probe(peer, tag, comm, &status);
        START(MPI_Recv, buffer, MAX_INTS, MPI_INT, status.MPI_SOURCE, status.MPI_TAG, comm, &status);
        break;
    case 2:
        MPI_Mprobe(peer, tag, comm, &message, MPI_STATUS_IGNORE);
        START(MPI_Mrecv, buffer, MAX_INTS, MPI_INT, &message, MPI_STATUS_IGNORE);
        break;
    case 3:
        while (!found)
            MPI_Improbe(peer, tag, comm, &found, &message, &status);
        START(MPI_Imrecv, buffer, MAX_INTS, MPI_INT, &message, NEW_REQUEST);
        break;
    case 4:
        MPI_Recv_init(buffer, MAX_INTS, MPI_INT, peer, tag, comm, NEW_REQUEST);
        START(MPI_Startall, 1, &worker->request[worker->requests - 1]);
        break;
    default:
        START(MPI_Irecv, buffer, MAX_INTS, MPI_INT, peer, tag, comm, NEW_REQUEST);
    }
}

static void complete_all(struct worker *worker)
{
    MPI_Request *requests = worker->request;
    int count = worker->requests, form = draw(&worker->own, 7), left = count, done, indices[REQUESTS];
    maybe_toggle_gate(worker);
    while (left > 0) {
        done = 1;
        if (form == 0)
            MPI_Wait(&requests[left - 1], MPI_STATUS_IGNORE);
        else if (form == 1)
            MPI_Test(&requests[count - left], &done, MPI_STATUS_IGNORE);
        else if (form == 2)
            MPI_Waitany(count, requests, indices, MPI_STATUS_IGNORE);
        else if (form == 3)
            MPI_Testany(count, requests, indices, &done, MPI_STATUS_IGNORE);
        else if (form == 4)
            MPI_Waitsome(count, requests, &done, indices, MPI_STATUSES_IGNORE);
        else if (form == 5)
            MPI_Testsome(count, requests, &done, indices, MPI_STATUSES_IGNORE);
        else
            MPI_Waitall(done = count, requests, MPI_STATUSES_IGNORE);
        left -= done;
    }
    for (int i = 0; i < count; i++)
        if (requests[i] != MPI_REQUEST_NULL)
            MPI_Request_free(&requests[i]);
    for (int i = 0; i < worker->receives; i++)
        note_arrival(worker, worker->posts[i], worker->in[i]);
    worker->requests = worker->receives = 0;
}

/* A wildcard may take a later message than planned, so no send of its round may block. `side` is -1 but on
 * an inter-communicator. */
static void exchange(struct worker *worker, int side)
{
    int rank, sizes[2], wildcards = draw(&worker->plan, 4), exact = draw(&worker->plan, MESSAGES);
    MPI_Comm_rank(worker->comm, &rank);
    MPI_Comm_size(worker->comm, &sizes[side == 1]);
    (side < 0 ? MPI_Comm_size : MPI_Comm_remote_size)(worker->comm, &sizes[side != 1]);
    for (int i = 0; i < MESSAGES; i++) {
        int from = draw(&worker->plan, 2), tag = draw(&worker->plan, TAGS);
        int sender = draw(&worker->plan, sizes[from]), receiver = draw(&worker->plan, sizes[!from]);
        int count = 4 + draw(&worker->plan, draw(&worker->plan, 6) ? 100 : MAX_INTS - 4);
        bool sends = sender == rank && side != !from, receives = receiver == rank && side != from;
        int wild = i < exact ? 0 : wildcards;
        if (sends)
            send_one(worker, worker->out[i], count, receiver, tag, !wildcards && !receives);
        if (receives)
            receive_one(worker, wild & 1 ? MPI_ANY_SOURCE : sender, wild & 2 ? MPI_ANY_TAG : tag);
    }
    int unused;
    START(MPI_Irecv, &unused, 1, MPI_INT, MPI_ANY_SOURCE, TAG_NEVER_SENT, worker->comm, NEW_REQUEST);
    MPI_Cancel(&worker->request[worker->requests - 1]);
    complete_all(worker);
}

static void synchronise(struct worker *worker, int instance)
{
    int in = 1, out;
    if (draw(&worker->plan, 2)) {
        COLLECTIVE(MPI_Allreduce, &in, &out, 1, MPI_INT, MPI_SUM, worker->comm);
    } else {
        COLLECTIVE(MPI_Ibarrier, worker->comm, NEW_REQUEST);
        complete_all(worker);
    }
}

static void shift_ring(struct worker *worker)
{
    int out[4], in[4], next = (world_rank + 1) % world_size,
                       last = (world_rank + world_size - 1) % world_size;
    sign(worker, out, 4, TAG_RING);
    START(MPI_Sendrecv, out, 4, MPI_INT, next, TAG_RING, in, 4, MPI_INT, last, TAG_RING, worker->base,
          MPI_STATUS_IGNORE);
    note_arrival(worker, worker->calls - 1, in);
    sign(worker, out, 4, TAG_RING);
    START(MPI_Sendrecv_replace, out, 4, MPI_INT, last, TAG_RING, next, TAG_RING, worker->base,
          MPI_STATUS_IGNORE);
    note_arrival(worker, worker->calls - 1, out);
}

enum shape { SHAPE_BASE, SHAPE_COPY, SHAPE_SPLIT, SHAPE_GROUP, SHAPE_INTER, SHAPE_MERGED, SHAPE_COUNT };

/* The halves are the even and the odd ranks. */
static MPI_Comm make_comm(const struct worker *worker, enum shape shape)
{
    MPI_Comm half, inter, result = worker->base;
    int colour = world_rank % 2, other_leader = world_size - 1 - (world_size + colour) % 2;
    if (shape == SHAPE_COPY)
        MPI_Comm_dup(worker->base, &result);
    if (shape <= SHAPE_COPY)
        return result;
    MPI_Comm_split(worker->base, colour, -world_rank, &half);
    if (shape == SHAPE_SPLIT)
        return half;
    if (shape == SHAPE_GROUP) {
        MPI_Group all, group; /* MPICH 4.0 crashes on the group of `half` itself */
        MPI_Comm_group(worker->base, &all);
        MPI_Group_range_incl(all, 1, (int[][3]){{colour, world_size - 1, 2}}, &group);
        MPI_Comm_create_group(worker->base, group, 100, &result);
        MPI_Group_free(&group);
        MPI_Group_free(&all);
    } else {
        MPI_Intercomm_create(half, 0, worker->base, other_leader, 100 + worker->thread, &inter);
        result = inter;
    }
    if (shape == SHAPE_MERGED) {
        MPI_Intercomm_merge(inter, colour, &result);
        MPI_Comm_free(&inter);
    }
    MPI_Comm_free(&half);
    return result;
}

static void *work(void *data)
{
    struct worker *worker = data;
    char name[64];
    snprintf(name, sizeof name, "log.%d.%d", world_rank, worker->thread);
    worker->log = fopen(name, "w");
    if (worker->thread) {
        tractor_region_begin(name); /* tells which of the trace's threads this is */
        tractor_region_end(name);
    }
    worker->own = hash_text((uint64_t)seed, name);
    for (int round = 0; round < rounds; round++) {
        worker->plan = hash_mix(hash_mix((uint64_t)seed, (uint64_t)round), (uint64_t)worker->thread);
        enum shape shape = (enum shape)(round % SHAPE_COUNT);
        bool halves = shape == SHAPE_SPLIT || shape == SHAPE_GROUP;
        worker->comm = make_comm(worker, shape);
        exchange(worker, shape == SHAPE_INTER ? world_rank % 2 : -1);
        synchronise(worker, 2 * round + (halves && world_rank % 2));
        if (shape != SHAPE_BASE)
            MPI_Comm_free(&worker->comm);
        shift_ring(worker);
        MPI_Barrier(worker->base);
    }
    fclose(worker->log);
    return NULL;
}

int main(int argc, char **argv)
{
    static struct worker workers[MAX_THREADS];
    static char space[MAX_THREADS * 2 * sizeof workers->out];
    pthread_t handles[MAX_THREADS];
    if (argc != 4)
        return 2;
    seed = atoi(argv[1]);
    rounds = atoi(argv[2]);
    threads = atoi(argv[3]);
    int level;
    MPI_Init_thread(&argc, &argv, threads > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    MPI_Buffer_attach(space, sizeof space);
    for (int i = 0; i < threads; i++) {
        workers[i].thread = i;
        MPI_Comm_dup(MPI_COMM_WORLD, &workers[i].base);
    }
    for (int i = 1; i < threads; i++)
        pthread_create(&handles[i], NULL, work, &workers[i]);
    work(&workers[0]);
    for (int i = 1; i < threads; i++)
        pthread_join(handles[i], NULL);
    return MPI_Finalize();
}
