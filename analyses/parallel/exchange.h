/* All that passes between the analysing processes. A program links either exchange_mpi or exchange_serial.
 * Every process makes the same calls in the same order, except for exchange_abort. */
#pragma once

#include "analyses/support/column.h"
#include "collect/format/matched_writer.h"

extern int process_self, process_count;
extern int processes_on_node;

/* Fails under a launcher that would run several copies, each of which believes itself alone. */
bool exchange_start(int *argc, char ***argv, GError **error);

/* Ends the process. With an error, process 0 prints it and the status is 1. */
G_NORETURN void exchange_exit(const GError *error);

/* Ends all processes, from one. */
G_NORETURN void exchange_abort(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Whether all were good. If not, all have the error of the lowest that was not. */
bool exchange_agree(bool good, GError **error);

enum reduction { REDUCE_SUM, REDUCE_LEAST, REDUCE_MOST };
void exchange_reduce(int64_t *values, size_t count, enum reduction reduction);
int64_t exchange_value(int64_t value, enum reduction reduction);

/* The sum of the values of the processes before this one. */
int64_t exchange_sum_before(int64_t value);

/* Gives every process the bytes that process `from` has. */
void exchange_broadcast(struct column *column, int from);

/* Process 0 gets each process's bytes, in the order of the processes. The others get none. */
void exchange_gather(const struct column *own, struct column *all);

/* The same, and then every process gets them. */
void exchange_share(const struct column *own, struct column *all);

/* A column for each process, in each direction. */
struct mailbox {
    struct column *out, *in;
};

struct mailbox mailbox_new(void);
void mailbox_free(struct mailbox *mailbox);

/* in[p] becomes what process p had in its out[] for this one, and out[] is emptied. Returns the sum over all
 * processes of `work`, which tells them when to stop. */
int64_t mailbox_deliver(struct mailbox *mailbox, int64_t work);

/* Sends what is in in[] back to the senders, who then find it in their in[]. */
void mailbox_return(struct mailbox *mailbox);

struct matched_team exchange_team(void);
