/* Stands in for libibverbs and libpsm2, which need hardware. It has their real declarations, and answers from
 * the arguments so that the caller can tell that they arrived whole. Every 100th poll finds something. */
#include <infiniband/verbs.h>
#include <psm2.h>
#include <psm2_mq.h>
#include <stdlib.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

static int polls;

static int post_send(struct ibv_qp *pair, struct ibv_send_wr *request, struct ibv_send_wr **refused)
{
    for (*refused = request; *refused && (*refused)->wr_id;)
        *refused = (*refused)->next;
    return *refused ? ENOMEM : 0;
}

static int post_recv(struct ibv_qp *pair, struct ibv_recv_wr *request, struct ibv_recv_wr **refused)
{
    return request->wr_id == 3 ? 0 : EINVAL;
}

static int poll_cq(struct ibv_cq *queue, int count, struct ibv_wc *completions)
{
    return ++polls % 100 ? 0 : count;
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
    struct ibv_context *context = calloc(1, sizeof *context);
    context->ops =
        (struct ibv_context_ops){.post_send = post_send, .post_recv = post_recv, .poll_cq = poll_cq};
    return context;
}

int ibv_close_device(struct ibv_context *context)
{
    int changed = context->ops.poll_cq != poll_cq;
    free(context);
    return changed;
}

#undef ibv_reg_mr
struct ibv_mr *ibv_reg_mr(struct ibv_pd *domain, void *address, size_t length, int access)
{
    static struct ibv_mr region;
    region.length = length;
    return &region;
}

psm2_error_t psm2_mq_isend2(psm2_mq_t queue, psm2_epaddr_t destination, uint32_t flags, psm2_mq_tag_t *tag,
                            const void *buffer, uint32_t length, void *context, psm2_mq_req_t *request)
{
    *request = context;
    return PSM2_OK;
}

psm2_error_t psm2_mq_irecv2(psm2_mq_t queue, psm2_epaddr_t source, psm2_mq_tag_t *tag, psm2_mq_tag_t *mask,
                            uint32_t flags, void *buffer, uint32_t length, void *context,
                            psm2_mq_req_t *request)
{
    *request = context;
    return PSM2_OK;
}

psm2_error_t psm2_mq_ipeek2(psm2_mq_t queue, psm2_mq_req_t *request, psm2_mq_status2_t *status)
{
    return ++polls % 100 ? PSM2_MQ_NO_COMPLETIONS : PSM2_OK;
}
