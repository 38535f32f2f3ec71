/* UCX: its calls as events, and the tagged messages of collectives as transfers. */
#include <pthread.h>
#include <stdatomic.h>
#include <ucp/api/ucp.h>

#include "collect/format/map.h"
#include "collect/transport/transport.h"

#define LIBRARY "libucp.so.0"

/* The fields of ucp_request_param_t that a copy is sure to hold. The bits from 16 on are flags. */
#define KNOWN_FIELDS (~UINT32_C(0xffff) | (2 * UCP_OP_ATTR_FIELD_RECV_INFO - 1))

/* Workers, and the endpoints that lead to them, to the workers' unique ids. */
static struct map identities;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static THREAD_LOCAL ucp_worker_h current_worker; /* whose callbacks this thread may run */

static int64_t data_bytes(const void *buffer, size_t count, ucp_datatype_t datatype)
{
    if (likely((datatype & UCP_DATATYPE_CLASS_MASK) == UCP_DATATYPE_CONTIG))
        return (int64_t)(count * (datatype >> UCP_DATATYPE_SHIFT));
    if ((datatype & UCP_DATATYPE_CLASS_MASK) != UCP_DATATYPE_IOV)
        return CALL_UNSIZED;
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += ((const ucp_dt_iov_t *)buffer)[i].length;
    return (int64_t)bytes;
}

static int64_t param_bytes(const void *buffer, size_t count, const ucp_request_param_t *param)
{
    return param->op_attr_mask & UCP_OP_ATTR_FIELD_DATATYPE ? data_bytes(buffer, count, param->datatype)
                                                            : (int64_t)count;
}

static void learn_identity(const void *object, ucp_address_t *address)
{
    __typeof__(ucp_worker_address_query) *query = REAL(ucp_worker_address_query);
    ucp_worker_address_attr_t attributes = {.field_mask = UCP_WORKER_ADDRESS_ATTR_FIELD_UID};
    if (query(address, &attributes) != UCS_OK)
        return;
    pthread_mutex_lock(&lock);
    map_set(&identities, (uintptr_t)object, attributes.worker_uid | 1);
    pthread_mutex_unlock(&lock);
}

/* MPICH's tag is context:16, source:16, tag:32, with an odd context in a collective. Open MPI's is tag:24,
 * source:20, context:20, with a negative tag. */
ALWAYS_INLINE bool is_collective(ucp_tag_t tag)
{
    const struct layer_host *host = tractor_layer_collectives.host;
    return host && tag >> (host->is_open_mpi ? 63 : 48) & 1 && !mpich_is_patched;
}

/* `object` is the receiving worker, or an endpoint that leads to it. */
static void mark(enum record_kind kind, const void *object, ucp_tag_t tag, int64_t bytes)
{
    const struct layer_host *host = tractor_layer_collectives.host;
    pthread_mutex_lock(&lock);
    uint64_t receiver = map_get(&identities, (uintptr_t)object);
    pthread_mutex_unlock(&lock);
    uint64_t operation = host->is_open_mpi ? open_mpi_operation(tag & 0xfffff, (int32_t)((int64_t)tag >> 40))
                                           : mpich_operation((uint32_t)(tag >> 48), (uint32_t)tag);
    if (receiver)
        host->mark(kind, envelope_of(operation, hash_mix(receiver, tag)), bytes, layer_now(host));
}

EXPORTED ucs_status_t ucp_worker_create(ucp_context_h context, const ucp_worker_params_t *params,
                                        ucp_worker_h *worker)
{
    ucs_status_t status = REAL(ucp_worker_create)(context, params, worker);
    ucp_address_t *address;
    size_t length;
    if (status == UCS_OK && tractor_layer_collectives.host &&
        REAL(ucp_worker_get_address)(*worker, &address, &length) == UCS_OK) {
        learn_identity(*worker, address);
        REAL(ucp_worker_release_address)(*worker, address);
    }
    return status;
}

EXPORTED ucs_status_t ucp_ep_create(ucp_worker_h worker, const ucp_ep_params_t *params, ucp_ep_h *endpoint)
{
    ucs_status_t status = TIMED("ucp_ep_create", REAL(ucp_ep_create)(worker, params, endpoint), CALL_UNSIZED);
    if (status == UCS_OK && tractor_layer_collectives.host &&
        params->field_mask & UCP_EP_PARAM_FIELD_REMOTE_ADDRESS)
        learn_identity(*endpoint, (ucp_address_t *)params->address);
    return status;
}

EXPORTED unsigned ucp_worker_progress(ucp_worker_h worker)
{
    current_worker = worker;
    return TIMED("ucp_worker_progress", REAL(ucp_worker_progress)(worker), result ? CALL_UNSIZED : CALL_IDLE);
}

#define SEND(type, name, tag, size, ...) \
    EXPORTED type name(TYPES(AS_PARAMETER, ucp_ep_h, const void *, size_t, __VA_ARGS__)) \
    { \
        int64_t bytes = size; \
        if (is_collective(tag)) \
            mark(KIND_TRANSFER_SEND, a0, tag, bytes); \
        return TIMED(#name, REAL(name)(TYPES(AS_ARGUMENT, , , , __VA_ARGS__)), bytes); \
    }

static void mark_arrival(ucs_status_t status, const ucp_tag_recv_info_t *info)
{
    if (status == UCS_OK)
        mark(KIND_TRANSFER_ARRIVAL, current_worker, info->sender_tag, (int64_t)info->length);
}

/* An MPI has one callback for the receives of its collectives, so no request needs memory of ours. */
static void *_Atomic real_callback, *_Atomic real_old_callback;

static bool adopt(void *_Atomic *place, void *callback)
{
    void *known = *place;
    return (!known && atomic_compare_exchange_strong(place, &known, callback)) || known == callback;
}

static void on_arrival_alone(void *request, ucs_status_t status, const ucp_tag_recv_info_t *info, void *data)
{
    (void)request;
    (void)data;
    mark_arrival(status, info);
}

static void on_arrival(void *request, ucs_status_t status, const ucp_tag_recv_info_t *info, void *data)
{
    mark_arrival(status, info);
    ((ucp_tag_recv_nbx_callback_t)real_callback)(request, status, info, data);
}

static void on_old_arrival(void *request, ucs_status_t status, ucp_tag_recv_info_t *info)
{
    mark_arrival(status, info);
    ((ucp_tag_recv_callback_t)real_old_callback)(request, status, info);
}

static const ucp_request_param_t *watch_arrival(const ucp_request_param_t *param, ucp_request_param_t *copy)
{
    bool has_callback = param->op_attr_mask & UCP_OP_ATTR_FIELD_CALLBACK;
    if (param->op_attr_mask & ~KNOWN_FIELDS ||
        (has_callback && !adopt(&real_callback, (void *)param->cb.recv)))
        return param;
    memcpy(copy, param, offsetof(ucp_request_param_t, recv_info) + sizeof param->recv_info);
    copy->op_attr_mask |= UCP_OP_ATTR_FIELD_CALLBACK;
    copy->cb.recv = has_callback ? on_arrival : on_arrival_alone;
    return copy;
}

EXPORTED ucs_status_ptr_t ucp_tag_recv_nbx(ucp_worker_h worker, void *buffer, size_t count, ucp_tag_t tag,
                                           ucp_tag_t mask, const ucp_request_param_t *param)
{
    int64_t bytes = param_bytes(buffer, count, param);
    bool collective = is_collective(tag & mask);
    ucp_request_param_t copy;
    if (collective) {
        mark(KIND_TRANSFER_POST, current_worker = worker, tag, CALL_UNSIZED);
        param = watch_arrival(param, &copy);
    }
    ucs_status_ptr_t request =
        TIMED("ucp_tag_recv_nbx", REAL(ucp_tag_recv_nbx)(worker, buffer, count, tag, mask, param), bytes);
    if (collective && !request) /* complete at once, without a callback */
        mark(KIND_TRANSFER_ARRIVAL, worker, tag, CALL_UNSIZED);
    return request;
}

EXPORTED ucs_status_ptr_t ucp_tag_recv_nb(ucp_worker_h worker, void *buffer, size_t count,
                                          ucp_datatype_t datatype, ucp_tag_t tag, ucp_tag_t mask,
                                          ucp_tag_recv_callback_t callback)
{
    int64_t bytes = data_bytes(buffer, count, datatype);
    if (is_collective(tag & mask)) {
        mark(KIND_TRANSFER_POST, current_worker = worker, tag, CALL_UNSIZED);
        callback = callback && adopt(&real_old_callback, (void *)callback) ? on_old_arrival : callback;
    }
    return TIMED("ucp_tag_recv_nb",
                 REAL(ucp_tag_recv_nb)(worker, buffer, count, datatype, tag, mask, callback), bytes);
}

// clang-format off
#define REQUEST ucs_status_ptr_t
#define PARAM const ucp_request_param_t *
#define CALLBACK ucp_send_callback_t
#define PUT ucp_ep_h, const void *, size_t, uint64_t, ucp_rkey_h
#define GET ucp_ep_h, void *, size_t, uint64_t, ucp_rkey_h
SEND(REQUEST, ucp_tag_send_nbx, a3, param_bytes(a1, a2, a4), ucp_tag_t, PARAM)
SEND(REQUEST, ucp_tag_send_sync_nbx, a3, param_bytes(a1, a2, a4), ucp_tag_t, PARAM)
SEND(REQUEST, ucp_tag_send_nb, a4, data_bytes(a1, a2, a3), ucp_datatype_t, ucp_tag_t, CALLBACK)
SEND(REQUEST, ucp_tag_send_sync_nb, a4, data_bytes(a1, a2, a3), ucp_datatype_t, ucp_tag_t, CALLBACK)
INTERPOSE(ucp_tag_message_h, ucp_tag_probe_nb, result ? CALL_UNSIZED : CALL_IDLE, ucp_worker_h, ucp_tag_t, ucp_tag_t,
          int, ucp_tag_recv_info_t *)
INTERPOSE(REQUEST, ucp_tag_msg_recv_nbx, param_bytes(a1, a2, a4), ucp_worker_h, void *, size_t, ucp_tag_message_h,
          PARAM)
INTERPOSE(REQUEST, ucp_tag_msg_recv_nb, data_bytes(a1, a2, a3), ucp_worker_h, void *, size_t, ucp_datatype_t,
          ucp_tag_message_h, ucp_tag_recv_callback_t)
INTERPOSE(REQUEST, ucp_am_send_nb, data_bytes(a2, a3, a4), ucp_ep_h, uint16_t, const void *, size_t, ucp_datatype_t,
          CALLBACK, unsigned)
INTERPOSE(REQUEST, ucp_am_send_nbx, param_bytes(a4, a5, a6), ucp_ep_h, unsigned, const void *, size_t, const void *,
          size_t, PARAM)
INTERPOSE(REQUEST, ucp_put_nbx, param_bytes(a1, a2, a5), PUT, PARAM)
INTERPOSE(REQUEST, ucp_put_nb, a2, PUT, CALLBACK)
INTERPOSE(ucs_status_t, ucp_put_nbi, a2, PUT)
INTERPOSE(REQUEST, ucp_get_nbx, param_bytes(a1, a2, a5), GET, PARAM)
INTERPOSE(REQUEST, ucp_get_nb, a2, GET, CALLBACK)
INTERPOSE(ucs_status_t, ucp_get_nbi, a2, GET)
INTERPOSE(REQUEST, ucp_atomic_op_nbx, param_bytes(a2, a3, a6), ucp_ep_h, ucp_atomic_op_t, const void *, size_t,
          uint64_t, ucp_rkey_h, PARAM)
INTERPOSE(ucs_status_t, ucp_atomic_post, a3, ucp_ep_h, ucp_atomic_post_op_t, uint64_t, size_t, uint64_t, ucp_rkey_h)
INTERPOSE(REQUEST, ucp_atomic_fetch_nb, a4, ucp_ep_h, ucp_atomic_fetch_op_t, uint64_t, void *, size_t, uint64_t,
          ucp_rkey_h, CALLBACK)
INTERPOSE(ucs_status_t, ucp_ep_flush, CALL_UNSIZED, ucp_ep_h)
INTERPOSE(REQUEST, ucp_ep_flush_nb, CALL_UNSIZED, ucp_ep_h, unsigned, CALLBACK)
INTERPOSE(REQUEST, ucp_ep_flush_nbx, CALL_UNSIZED, ucp_ep_h, PARAM)
INTERPOSE(REQUEST, ucp_worker_flush_nb, CALL_UNSIZED, ucp_worker_h, unsigned, CALLBACK)
INTERPOSE(REQUEST, ucp_worker_flush_nbx, CALL_UNSIZED, ucp_worker_h, PARAM)
INTERPOSE(ucs_status_t, ucp_mem_map, a1->field_mask & UCP_MEM_MAP_PARAM_FIELD_LENGTH ? (int64_t)a1->length : CALL_UNSIZED,
          ucp_context_h, const ucp_mem_map_params_t *, ucp_mem_h *)
INTERPOSE(ucs_status_t, ucp_mem_unmap, CALL_UNSIZED, ucp_context_h, ucp_mem_h)
// clang-format on
