/* InfiniBand verbs. Posting and polling are inline jumps through a device's context, so those are replaced
 * when it is opened. */
#include <infiniband/verbs.h>
#include <pthread.h>

#include "collect/transport/transport.h"

#define LIBRARY "libibverbs.so.1"
#define MAX_DEVICES 64 /* open at once; any more are not traced */

static struct device {
    struct ibv_context *_Atomic context;
    struct ibv_context_ops real;
} devices[MAX_DEVICES];

static struct device *find_device(const struct ibv_context *context)
{
    for (struct device *device = devices; device < devices + MAX_DEVICES; device++)
        if (device->context == context)
            return device;
    return NULL;
}

/* The bytes of a chain of work requests, up to the one that was refused. */
#define CHAIN_BYTES(request, refused) \
    __extension__({ \
        int64_t bytes = 0; \
        for (__typeof__(request) each = (request); each && each != (refused); each = each->next) \
            for (int piece = 0; piece < each->num_sge; piece++) \
                bytes += each->sg_list[piece].length; \
        bytes; \
    })

#define POST(member, queue, request) \
    static int member(struct queue *a0, struct request *a1, struct request **a2) \
    { \
        return TIMED("ibv_" #member, find_device(a0->context)->real.member(a0, a1, a2), \
                     CHAIN_BYTES(a1, result && a2 ? *a2 : NULL)); \
    }
POST(post_send, ibv_qp, ibv_send_wr)
POST(post_recv, ibv_qp, ibv_recv_wr)
POST(post_srq_recv, ibv_srq, ibv_recv_wr)

static int poll_cq(struct ibv_cq *queue, int count, struct ibv_wc *completions)
{
    return TIMED("ibv_poll_cq", find_device(queue->context)->real.poll_cq(queue, count, completions),
                 result ? CALL_UNSIZED : CALL_IDLE);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

EXPORTED struct ibv_context *ibv_open_device(struct ibv_device *opened)
{
    struct ibv_context *context = REAL(ibv_open_device)(opened);
    pthread_mutex_lock(&lock);
    struct device *device = context && LAYER.host ? find_device(NULL) : NULL;
    if (device) {
        device->real = context->ops;
        device->context = context;
        context->ops.post_send = post_send;
        context->ops.post_recv = post_recv;
        context->ops.post_srq_recv = post_srq_recv;
        context->ops.poll_cq = poll_cq;
    }
    pthread_mutex_unlock(&lock);
    return context;
}

EXPORTED int ibv_close_device(struct ibv_context *context)
{
    struct device *device = context ? find_device(context) : NULL;
    if (device) {
        context->ops = device->real;
        device->context = NULL;
    }
    return REAL(ibv_close_device)(context);
}

#undef ibv_reg_mr
INTERPOSE(struct ibv_mr *, ibv_reg_mr, a2, struct ibv_pd *, void *, size_t, int)
INTERPOSE(struct ibv_mr *, ibv_reg_mr_iova2, a2, struct ibv_pd *, void *, size_t, uint64_t, unsigned)
INTERPOSE(int, ibv_dereg_mr, CALL_UNSIZED, struct ibv_mr *)
