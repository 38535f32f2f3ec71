/* libfabric, and through it PSM3 and its other providers. Its calls are inline jumps through each object's
 * tables, so the objects that MPI opens get copies of them, and their own back before they are closed. */
#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>
#include <stdlib.h>

#include "collect/transport/fabric_transfers.h"

#define LIBRARY "libfabric.so.1"
#define MAX_SLOTS 32

/* Every table of libfabric is its size and then functions. */
struct table {
    void **place; /* in the object */
    const void *real;
    void *copy[MAX_SLOTS];
};

enum { OWN, OPERATIONS, CONNECTIONS, MESSAGES, TAGGED, REMOTE, ATOMICS, TABLES };

struct object {
    struct table tables[TABLES];
    struct fabric_names *names; /* its domain's, or NULL if it has no part in transfers */
};

struct hook {
    size_t offset;
    void *function;
};

#define HOOK(type, member, function) \
    { \
        offsetof(struct type, member), (void *)(function) \
    }
#define REAL_TABLE(copied) ((__typeof__(copied))table_of(copied)->real)

static struct table *table_of(const void *copy)
{
    return (struct table *)((char *)copy - offsetof(struct table, copy));
}

static int on_close(struct fid *fid);

static struct fabric_names *names_of(const void *opened)
{
    const struct fid *fid = opened;
    return fid->ops->close == on_close ? ((struct object *)table_of(fid->ops))->names : NULL;
}

/* `hooks` end with a null function. */
static void wrap_table(struct table *table, void *place, const struct hook *hooks)
{
    const size_t *real = *(void **)place;
    if (!real || (const void *)real == table->copy || *real > sizeof table->copy || *real <= sizeof *real)
        return;
    memcpy((void *)table->copy, real, *real);
    for (; hooks->function; hooks++)
        if (hooks->offset < *real && table->copy[hooks->offset / sizeof(void *)])
            table->copy[hooks->offset / sizeof(void *)] = hooks->function;
    table->real = real;
    table->place = place;
    *table->place = (void *)table->copy;
}

static int64_t pieces_bytes(const struct iovec *pieces, size_t count)
{
    size_t bytes = 0;
    for (size_t i = 0; pieces && i < count; i++)
        bytes += pieces[i].iov_len;
    return (int64_t)bytes;
}

/* The three kinds of message descriptor begin alike. */
static int64_t message_bytes(const struct fi_msg *message)
{
    return pieces_bytes(message->msg_iov, message->iov_count);
}

static THREAD_LOCAL bool is_watching; /* a provider may pass a call on through the same tables */

// clang-format off
#define LENGTH ((int64_t)a2)
#define PIECES pieces_bytes((const struct iovec *)a1, a3)
#define MESSAGE message_bytes((const struct fi_msg *)a1)
#define ENTRIES (result ? CALL_UNSIZED : CALL_IDLE)
#define CALLS_OF_msg(X, T) \
    X(T, recv, "fi_recv", LENGTH) X(T, recvv, "fi_recvv", PIECES) X(T, recvmsg, "fi_recvmsg", MESSAGE) \
    X(T, send, "fi_send", LENGTH) X(T, sendv, "fi_sendv", PIECES) X(T, sendmsg, "fi_sendmsg", MESSAGE) \
    X(T, inject, "fi_inject", LENGTH) X(T, senddata, "fi_senddata", LENGTH) X(T, injectdata, "fi_injectdata", LENGTH)
#define CALLS_OF_tagged(X, T) \
    X(T, recv, "fi_trecv", LENGTH) X(T, recvv, "fi_trecvv", PIECES) X(T, recvmsg, "fi_trecvmsg", MESSAGE) \
    X(T, send, "fi_tsend", LENGTH) X(T, sendv, "fi_tsendv", PIECES) X(T, sendmsg, "fi_tsendmsg", MESSAGE) \
    X(T, inject, "fi_tinject", LENGTH) X(T, senddata, "fi_tsenddata", LENGTH) \
    X(T, injectdata, "fi_tinjectdata", LENGTH)
#define CALLS_OF_rma(X, T) \
    X(T, read, "fi_read", LENGTH) X(T, readv, "fi_readv", PIECES) X(T, readmsg, "fi_readmsg", MESSAGE) \
    X(T, write, "fi_write", LENGTH) X(T, writev, "fi_writev", PIECES) X(T, writemsg, "fi_writemsg", MESSAGE) \
    X(T, inject, "fi_inject_write", LENGTH) X(T, writedata, "fi_writedata", LENGTH) \
    X(T, injectdata, "fi_inject_writedata", LENGTH)
#define CALLS_OF_atomic(X, T) \
    X(T, write, "fi_atomic", CALL_UNSIZED) X(T, writemsg, "fi_atomicmsg", CALL_UNSIZED) \
    X(T, inject, "fi_inject_atomic", CALL_UNSIZED) X(T, readwrite, "fi_fetch_atomic", CALL_UNSIZED) \
    X(T, readwritemsg, "fi_fetch_atomicmsg", CALL_UNSIZED) X(T, compwrite, "fi_compare_atomic", CALL_UNSIZED) \
    X(T, compwritemsg, "fi_compare_atomicmsg", CALL_UNSIZED)
#define CALLS_OF_cq(X, T) \
    X(T, read, "fi_cq_read", ENTRIES) X(T, readfrom, "fi_cq_readfrom", ENTRIES) \
    X(T, sread, "fi_cq_sread", ENTRIES) X(T, sreadfrom, "fi_cq_sreadfrom", ENTRIES)
#define TABLE_msg ((struct fid_ep *)a0)->msg
#define TABLE_tagged ((struct fid_ep *)a0)->tagged
#define TABLE_rma ((struct fid_ep *)a0)->rma
#define TABLE_atomic ((struct fid_ep *)a0)->atomic
#define TABLE_cq ((struct fid_cq *)a0)->ops

/* What the collectives layer does around a call. */
#define WATCH_msg(member, call) call
#define WATCH_rma(member, call) call
#define WATCH_atomic(member, call) call
#define WATCH(call, note) __extension__({ \
    struct fabric_names *names = is_watching ? NULL : names_of((void *)a0); \
    uint64_t start = names ? layer_now(tractor_layer_collectives.host) : 0; \
    is_watching |= names != NULL; \
    ssize_t status = (ssize_t)call; \
    if (names && status >= 0) \
        note; \
    is_watching &= !names; \
    (void)start, (word)status; })
#define WATCH_tagged(member, call) WATCH(call, \
    fabric_note_tagged(names, offsetof(struct fi_ops_tagged, member), (word[]){a0, a1, a2, a3, a4, a5, a6}, start))
#define WATCH_cq(member, call) WATCH(call, fabric_note_completions(names, (void *)a1, (size_t)status))

/* A call that is refused for now is retried thousands of times, like a poll. */
#define DEFINE_CALL(table, member, name, size) \
    static word table##_##member(WORDS(AS_PARAMETER)) \
    { \
        any_call *real = (any_call *)(void *)REAL_TABLE(TABLE_##table)->member; \
        return TIMED(name, WATCH_##table(member, real(WORDS(AS_ARGUMENT))), \
                     (ssize_t)result == -FI_EAGAIN ? CALL_IDLE : (size)); \
    }
#define LIST_CALL(table, member, name, size) HOOK(fi_ops_##table, member, table##_##member),
#define DEFINE_HOOKS(table) \
    CALLS_OF_##table(DEFINE_CALL, table) \
    static const struct hook table##_hooks[] = {CALLS_OF_##table(LIST_CALL, table) {0}};
DEFINE_HOOKS(msg)
DEFINE_HOOKS(tagged)
DEFINE_HOOKS(rma)
DEFINE_HOOKS(atomic)
DEFINE_HOOKS(cq)
// clang-format on

static void wrap_members(struct fid *fid);

static int on_close(struct fid *fid)
{
    struct object *object = (struct object *)table_of(fid->ops);
    for (struct table *table = object->tables; table < object->tables + TABLES; table++)
        if (table->place && *table->place == table->copy)
            *table->place = (void *)table->real;
    free(object);
    return fid->ops->close(fid);
}

/* PSM3 chooses its tables when it is bound or enabled. */
static int on_bind(struct fid *fid, struct fid *other, uint64_t flags)
{
    int result = REAL_TABLE(fid->ops)->bind(fid, other, flags);
    wrap_members(fid);
    return result;
}

static int on_control(struct fid *fid, int command, void *argument)
{
    int result = REAL_TABLE(fid->ops)->control(fid, command, argument);
    wrap_members(fid);
    return result;
}

static int on_getname(struct fid *fid, void *name, size_t *size)
{
    int result = REAL_TABLE(((struct fid_ep *)fid)->cm)->getname(fid, name, size);
    if (result == 0 && name && names_of(fid))
        fabric_names_note_own(names_of(fid), name, *size);
    return result;
}

static int on_insert(struct fid_av *vector, const void *listed, size_t count, fi_addr_t *addresses,
                     uint64_t flags, void *context)
{
    int result = REAL_TABLE(vector->ops)->insert(vector, listed, count, addresses, flags, context);
    if (result > 0 && names_of(vector))
        fabric_names_note_peers(names_of(vector), listed, count, addresses);
    return result;
}

static int wrap_opened(int result, struct fid *const *opened, struct fabric_names *names)
{
    static const struct hook hooks[] = {
        HOOK(fi_ops, close, on_close), HOOK(fi_ops, bind, on_bind), HOOK(fi_ops, control, on_control), {0}};
    struct object *object =
        result == 0 && (*opened)->ops->close != on_close ? calloc(1, sizeof *object) : NULL;
    if (!object)
        return result;
    object->names = names;
    wrap_table(&object->tables[OWN], (void *)&(*opened)->ops, hooks);
    if (object->tables[OWN].place)
        wrap_members(*opened);
    else
        free(object);
    return result; // NOLINT(clang-analyzer-unix.Malloc): on_close frees it
}

/* A function in the table of `type` that returns a new object through `opened`. */
#define OPENER(type, member, opened, names, ...) \
    static int open_##member(TYPES(AS_PARAMETER, struct type *, __VA_ARGS__)) \
    { \
        return wrap_opened(REAL_TABLE(a0->ops)->member(TYPES(AS_ARGUMENT, , __VA_ARGS__)), \
                           (struct fid **)(opened), names); \
    }
OPENER(fid_fabric, domain, a2, fabric_names_new(a1), struct fi_info *, struct fid_domain **, void *)
OPENER(fid_domain, av_open, a2, names_of(a0), struct fi_av_attr *, struct fid_av **, void *)
OPENER(fid_domain, cq_open, a2, a1->format == FI_CQ_FORMAT_TAGGED ? names_of(a0) : NULL, struct fi_cq_attr *,
       struct fid_cq **, void *)
OPENER(fid_domain, endpoint, a2, names_of(a0), struct fi_info *, struct fid_ep **, void *)
OPENER(fid_domain, scalable_ep, a2, names_of(a0), struct fi_info *, struct fid_ep **, void *)
OPENER(fid_domain, srx_ctx, a2, names_of(a0), struct fi_rx_attr *, struct fid_ep **, void *)
OPENER(fid_ep, tx_ctx, a3, names_of(a0), int, struct fi_tx_attr *, struct fid_ep **, void *)
OPENER(fid_ep, rx_ctx, a3, names_of(a0), int, struct fi_rx_attr *, struct fid_ep **, void *)

static void wrap_members(struct fid *fid)
{
    static const struct hook fabric_hooks[] = {HOOK(fi_ops_fabric, domain, open_domain), {0}};
    static const struct hook domain_hooks[] = {
        HOOK(fi_ops_domain, av_open, open_av_open),   HOOK(fi_ops_domain, cq_open, open_cq_open),
        HOOK(fi_ops_domain, endpoint, open_endpoint), HOOK(fi_ops_domain, scalable_ep, open_scalable_ep),
        HOOK(fi_ops_domain, srx_ctx, open_srx_ctx),   {0}};
    static const struct hook scalable_hooks[] = {
        HOOK(fi_ops_ep, tx_ctx, open_tx_ctx), HOOK(fi_ops_ep, rx_ctx, open_rx_ctx), {0}};
    static const struct hook vector_hooks[] = {HOOK(fi_ops_av, insert, on_insert), {0}};
    static const struct hook name_hooks[] = {HOOK(fi_ops_cm, getname, on_getname), {0}};
    if (fid->ops->close != on_close)
        return;
    struct table *tables = table_of(fid->ops);
    struct fid_ep *endpoint = (struct fid_ep *)fid;
    if (names_of(fid) && (fid->fclass == FI_CLASS_SEP || fid->fclass == FI_CLASS_EP))
        wrap_table(&tables[CONNECTIONS], (void *)&endpoint->cm, name_hooks);
    switch (fid->fclass) {
    case FI_CLASS_AV:
        wrap_table(&tables[OPERATIONS], (void *)&((struct fid_av *)fid)->ops, vector_hooks);
        break;
    case FI_CLASS_FABRIC:
        wrap_table(&tables[OPERATIONS], (void *)&((struct fid_fabric *)fid)->ops, fabric_hooks);
        break;
    case FI_CLASS_DOMAIN:
        wrap_table(&tables[OPERATIONS], (void *)&((struct fid_domain *)fid)->ops, domain_hooks);
        break;
    case FI_CLASS_CQ:
        wrap_table(&tables[OPERATIONS], (void *)&((struct fid_cq *)fid)->ops, cq_hooks);
        break;
    case FI_CLASS_SEP:
        wrap_table(&tables[OPERATIONS], (void *)&endpoint->ops, scalable_hooks);
        break;
    case FI_CLASS_EP:
    case FI_CLASS_TX_CTX:
    case FI_CLASS_RX_CTX:
    case FI_CLASS_SRX_CTX:
        wrap_table(&tables[MESSAGES], (void *)&endpoint->msg, msg_hooks);
        wrap_table(&tables[TAGGED], (void *)&endpoint->tagged, tagged_hooks);
        wrap_table(&tables[REMOTE], (void *)&endpoint->rma, rma_hooks);
        wrap_table(&tables[ATOMICS], (void *)&endpoint->atomic, atomic_hooks);
        break;
    default:
        break;
    }
}

/* A provider that is built on another opens that one's fabric from inside this call. */
EXPORTED int fi_fabric(struct fi_fabric_attr *attributes, struct fid_fabric **fabric, void *context)
{
    static THREAD_LOCAL unsigned depth;
    depth++;
    int result = REAL(fi_fabric)(attributes, fabric, context);
    bool wanted = LAYER.host || tractor_layer_collectives.host;
    return --depth || !wanted ? result : wrap_opened(result, (struct fid **)fabric, NULL);
}
