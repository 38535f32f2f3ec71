/* What the collector knows of each MPI function. generate.py fills the table from functions.txt.
 * Arguments travel as machine words, so a call is passed on unharmed even to another MPI than ours. */
#pragma once

#include "collect/format/schema.h"
#include "function_list.h"

typedef uintptr_t word;
#define MAX_ARGUMENTS 14

// clang-format off
#define FUNCTION_ID(id, name, group) id,
enum function_id { MPI_FUNCTIONS(FUNCTION_ID) FUNCTION_COUNT };

/* A side of an operation has the first eight roles, and the receiving side the same again.
 * COUNT is of the whole buffer, EACH of one peer's share, and COUNTS an array of the shares. */
enum role {
    ROLE_BUFFER, ROLE_COUNT, ROLE_EACH, ROLE_COUNTS, ROLE_TYPE, ROLE_TYPES, ROLE_PEER, ROLE_TAG,
    ROLE_RBUFFER, ROLE_RCOUNT, ROLE_REACH, ROLE_RCOUNTS, ROLE_RTYPE, ROLE_RTYPES, ROLE_RPEER, ROLE_RTAG,
    ROLE_COMM, ROLE_WINDOW, ROLE_FILE, ROLE_ROOT, ROLE_STATUS, ROLE_STATUSES, ROLE_REQUEST, ROLE_MESSAGE,
    ROLE_FLAG, ROLE_INDEX, ROLE_DONE, ROLE_PARTITIONS, ROLE_OPERATION, ROLE_RESULT, ROLE_GROUP, ROLE_NAME,
    ROLE_SESSION, ROLE_LEVEL, ROLE_COMMAND, ROLE_ARGUMENTS, ROLE_LIMIT
};
// clang-format on

enum side { SIDE_SEND = ROLE_BUFFER, SIDE_RECEIVE = ROLE_RBUFFER }; /* add it to a role of the sending side */

enum function_option {
    OPTION_LARGE = 1 << 0, /* counts are MPI_Count */
    OPTION_NONBLOCKING = 1 << 1,
    OPTION_PERSISTENT = 1 << 2,
    OPTION_BUFFERED = 1 << 3,
    OPTION_SYNCHRONOUS = 1 << 4,
    OPTION_POLLS = 1 << 5,    /* returns at once, though it has no flag */
    OPTION_SCATTERS = 1 << 6, /* the shares are those of the local group, and a rank receives its own */
    OPTION_COPIES = 1 << 7,   /* the new object has the members of the old */
    OPTION_ALWAYS = 1 << 8,   /* no filter applies */
    OPTION_QUIET = 1 << 9,    /* recorded only when asked for by name */
    OPTION_RETURNS_DOUBLE = 1 << 10,
};

struct mpi_call;
typedef void family_step(struct mpi_call *call);

/* `before` may be null. `after` commits the call's records. */
struct family {
    family_step *before, *after;
    bool ends_requests;
};

extern const struct family send_family, receive_family, exchange_family, probe_family, claim_family,
    partitioned_family, poll_family, start_family, completion_family, request_free_family, cancel_family,
    collective_family, derive_family, assemble_family, spawn_family, release_family, naming_family,
    one_sided_family, file_family, init_family, finalize_family, pcontrol_family, abort_family;

/* The steps that the commonest functions call by name. */
family_step send_before, send_after, receive_before, receive_after, exchange_before, exchange_after,
    probe_before, probe_after, completion_before, completion_after, collective_before, collective_after;

struct function {
    const struct family *family; /* null for timing alone */
    uint16_t options;
    uint16_t base; /* the form with int counts */
    uint8_t arity, kind;
    uint8_t places[ROLE_LIMIT]; /* of the argument with each role, from 1 */
};

extern const struct function functions[FUNCTION_COUNT];
