/* Making and freeing communicators, windows and files. */
#include "collect/mpi/communicators.h"
#include "collect/mpi/requests.h"
#include "collect/mpi/spawn.h"

static void make_collective(struct mpi_call *call, const struct comm *comm)
{
    call->base->signature.kind = KIND_ALL_TO_ALL;
    call->base->signature.comm = comm->row;
}

/* The object whose address the call has. */
static uint64_t pointed_key(const struct mpi_call *call, enum role comm_role)
{
    enum role role = call_has(call, ROLE_WINDOW) ? ROLE_WINDOW
                     : call_has(call, ROLE_FILE) ? ROLE_FILE
                                                 : comm_role;
    const void *address = ARGUMENT(call, void *, role);
    return !address              ? 0
           : role == ROLE_WINDOW ? KEY(*(const MPI_Win *)address)
           : role == ROLE_FILE   ? KEY(*(const MPI_File *)address)
                                 : KEY(*(const MPI_Comm *)address);
}

/* Every member of the parent makes the call, so its place among their calls is the identity. */
static void derive_before(struct mpi_call *call)
{
    struct comm *parent = call_find_comm(call);
    if (parent) {
        call->kept = comm_next_child(parent);
        make_collective(call, parent);
    }
}

static void derive_after(struct mpi_call *call)
{
    uint64_t key = call->comm && call->result == MPI_SUCCESS ? pointed_key(call, ROLE_RESULT) : 0;
    uint32_t site = call->base->signature.site;
    /* A copy is not asked anything, which that of MPI_Comm_idup could not answer yet. */
    if (key && call->function->options & OPTION_COPIES)
        comm_add_copy(key, call->comm, call->kept, site, !call_has(call, ROLE_RESULT));
    else if (key && key != KEY(MPI_COMM_NULL))
        comm_add((MPI_Comm)key, call->kept, site);
    requests_commit_operation(call, 0);
}

const struct family derive_family = {derive_before, derive_after, false};

static uint64_t tag_key(const struct mpi_call *call)
{
    const char *name = call_has(call, ROLE_NAME) ? ARGUMENT(call, char *, ROLE_NAME) : NULL;
    return name ? hash_text(0, name) : call_has(call, ROLE_TAG) ? (uint32_t)ARGUMENT(call, int, ROLE_TAG) : 0;
}

/* Only the new members make the call, so the identity is who they are, and how often they have met. */
static void assemble_after(struct mpi_call *call)
{
    uint64_t key = call->result == MPI_SUCCESS && store_is_open() ? pointed_key(call, ROLE_RESULT) : 0;
    if (key && key != KEY(MPI_COMM_NULL)) {
        /* Concurrent calls must differ in parent or tag, so the count of a key needs no earlier taking. */
        const struct comm *parent =
            call_has(call, ROLE_GROUP) && call_has(call, ROLE_COMM) ? call_find_comm(call) : NULL;
        uint64_t seed = hash_mix(comm_members_key((MPI_Comm)key), tag_key(call));
        seed = comm_count_key(hash_mix(seed, parent ? parent->stored.identity : 0), 0);
        const struct comm *comm = comm_add((MPI_Comm)key, seed, call->base->signature.site);
        if (comm)
            make_collective(call, comm);
    }
    requests_commit_operation(call, 0);
}

const struct family assemble_family = {NULL, assemble_after, false};
const struct family spawn_family = {spawn_through_launcher, assemble_after, false};

static void release_before(struct mpi_call *call)
{
    call->kept = pointed_key(call, ROLE_COMM);
    call->comm = comm_find(call->kept);
    if (call->comm && call->function->kind != KIND_CALL)
        make_collective(call, call->comm);
}

/* Afterwards, since the callbacks of its attributes may still use it. */
static void release_after(struct mpi_call *call)
{
    if (call->comm && call->result == MPI_SUCCESS)
        comm_remove(call->kept, call->comm);
    requests_commit_operation(call, 0);
}

const struct family release_family = {release_before, release_after, false};

static void naming_after(struct mpi_call *call)
{
    if (call->result == MPI_SUCCESS)
        comm_set_name(call_find_comm(call), ARGUMENT(call, char *, ROLE_NAME));
    call_commit_plain(call);
}

const struct family naming_family = {NULL, naming_after, false};
