/* Puts what the other tables say about each event into the order of the events. The operations are dealt
 * into buckets by event, through a scratch file, and one bucket at a time is sorted in memory. */
#pragma once

#include "pmat/convert/files.h"

enum operation_kind {
    OPERATION_COUNTER, /* counter `tag`, which changed by `bytes` before the call and by `received` in it */
    OPERATION_SEND,
    OPERATION_START_SEND,
    OPERATION_START_RECEIVE,
    OPERATION_START_ENDLESS_RECEIVE,
    OPERATION_START_COLLECTIVE,
    OPERATION_COLLECTIVE, /* `peer` is the root and `tag` the record_kind */
    OPERATION_RECEIVE,
    OPERATION_END_SEND,
    OPERATION_END_RECEIVE,
    OPERATION_END_COLLECTIVE,
};

struct operation {
    int64_t event, request, bytes, received;
    int32_t peer, tag, comm;
    enum operation_kind kind;
};

struct operations;

struct operations *operations_new(const char *staging, size_t event_count);
void operations_free(struct operations *operations);

/* Ignores the event -1. */
void operations_add(struct operations *operations, const struct operation *operation);

/* An event's operations in the order of their adding, valid until the next call. Events must not go back. */
const struct operation *operations_of(struct operations *operations, int64_t event, size_t *count);

bool operations_check(const struct operations *operations, GError **error);
