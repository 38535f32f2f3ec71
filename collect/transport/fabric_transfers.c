#include "collect/transport/fabric_transfers.h"

#include <pthread.h>
#include <stdlib.h>

#include "collect/format/map.h"

/* MPICH's tag is protocol, context:20, tag:31, with an odd context in a collective. Open MPI's is context,
 * protocol, tag:32, with a negative tag. Both have other layouts for providers with fewer bits, which show in
 * the protocol bits that a receive ignores. */
#define COLLECTIVE (UINT64_C(1) << 31)
#define MPICH_PROTOCOL (UINT64_C(0x1f) << 51)
#define OPEN_MPI_PROTOCOL (UINT64_C(3) << 32)
#define ADDRESS_BITS 48 /* those above may choose a receive context */

struct fabric_names {
    pthread_mutex_t lock;
    size_t size;          /* of a name */
    _Atomic uint64_t own; /* its hash, or 0 if the domain has not exactly one */
    struct map peers;     /* addresses, to the hashes of their names */
};

static _Atomic bool layout_is_unknown;
static _Atomic uint64_t acknowledgement; /* the protocol bit of the answer to a synchronous send */

struct fabric_names *fabric_names_new(const struct fi_info *domain)
{
    if (!tractor_layer_collectives.host || domain->addr_format == FI_ADDR_STR)
        return NULL;
    struct fabric_names *names = calloc(1, sizeof *names);
    if (names)
        pthread_mutex_init(&names->lock, NULL);
    return names;
}

static uint64_t hash_name(const void *name, size_t size)
{
    return hash_bytes(0, name, size) | 1;
}

void fabric_names_note_own(struct fabric_names *names, const void *name, size_t size)
{
    uint64_t hash = hash_name(name, size);
    pthread_mutex_lock(&names->lock);
    names->own = !names->size || names->own == hash ? hash : 0;
    names->size = size;
    pthread_mutex_unlock(&names->lock);
}

static uint64_t key_of(fi_addr_t address)
{
    return address & ((UINT64_C(1) << ADDRESS_BITS) - 1);
}

void fabric_names_note_peers(struct fabric_names *names, const char *listed, size_t count,
                             const fi_addr_t *addresses)
{
    pthread_mutex_lock(&names->lock);
    for (size_t i = 0; addresses && i < count; i++)
        map_set(&names->peers, key_of(addresses[i]), hash_name(listed + i * names->size, names->size));
    pthread_mutex_unlock(&names->lock);
}

static void mark(enum record_kind kind, uint64_t receiver, uint64_t tag, uint64_t data, int64_t bytes,
                 uint64_t time)
{
    const struct layer_host *host = tractor_layer_collectives.host;
    if (!receiver || tag & acknowledgement || layout_is_unknown || mpich_is_patched)
        return;
    uint64_t operation = host->is_open_mpi
                             ? open_mpi_operation((uint32_t)(tag >> 34), (int32_t)tag)
                             : mpich_operation((uint16_t)(tag >> 31), (uint32_t)(tag & (COLLECTIVE - 1)));
    host->mark(kind, envelope_of(operation, hash_mix(hash_mix(receiver, tag), (uint32_t)data)), bytes, time);
}

static void note_send(struct fabric_names *names, fi_addr_t address, uint64_t tag, uint64_t data,
                      int64_t bytes, uint64_t start)
{
    if (!(tag & COLLECTIVE))
        return;
    pthread_mutex_lock(&names->lock);
    uint64_t receiver = map_get(&names->peers, key_of(address));
    pthread_mutex_unlock(&names->lock);
    mark(KIND_TRANSFER_SEND, receiver, tag, data, bytes, start);
}

static void note_post(const struct fabric_names *names, uint64_t tag, uint64_t ignored, uint64_t start)
{
    bool is_open_mpi = tractor_layer_collectives.host->is_open_mpi;
    uint64_t protocol = is_open_mpi ? OPEN_MPI_PROTOCOL : MPICH_PROTOCOL, lowest = ignored & -ignored;
    if (ignored & 1 || !ignored) /* any tag, or an acknowledgement */
        return;
    if (!(lowest & protocol))
        layout_is_unknown = true;
    if (!acknowledgement)
        acknowledgement = is_open_mpi ? lowest << 1 : lowest >> 1;
    if (tag & COLLECTIVE)
        mark(KIND_TRANSFER_POST, names->own, tag, 0, CALL_UNSIZED, start);
}

void fabric_note_tagged(struct fabric_names *names, size_t offset, const word *a, uint64_t start)
{
    const struct fi_msg_tagged *message = (const struct fi_msg_tagged *)a[1];
    switch (offset) {
    case offsetof(struct fi_ops_tagged, recv):
    case offsetof(struct fi_ops_tagged, recvv):
        note_post(names, a[5], a[6], start);
        break;
    case offsetof(struct fi_ops_tagged, recvmsg):
        note_post(names, message->tag, message->ignore, start);
        break;
    case offsetof(struct fi_ops_tagged, senddata):
        note_send(names, a[5], a[6], a[4], (int64_t)a[2], start);
        break;
    case offsetof(struct fi_ops_tagged, injectdata):
        note_send(names, a[4], a[5], a[3], (int64_t)a[2], start);
        break;
    case offsetof(struct fi_ops_tagged, sendmsg):
        if (a[2] & FI_REMOTE_CQ_DATA)
            note_send(names, message->addr, message->tag, message->data, CALL_UNSIZED, start);
        break;
    default: /* without data, the receiver could not tell who sent it */
        break;
    }
}

void fabric_note_completions(struct fabric_names *names, const struct fi_cq_tagged_entry *entries,
                             size_t count)
{
    const uint64_t arrived = FI_TAGGED | FI_RECV | FI_REMOTE_CQ_DATA;
    for (const struct fi_cq_tagged_entry *entry = entries; entry < entries + count; entry++)
        if ((entry->flags & arrived) == arrived && entry->tag & COLLECTIVE)
            mark(KIND_TRANSFER_ARRIVAL, names->own, entry->tag, entry->data, (int64_t)entry->len,
                 layer_now(tractor_layer_collectives.host));
}
