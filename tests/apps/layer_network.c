/* Calls the stand-ins for verbs and PSM2 from a reduction's operator, so that they are inside an MPI call. */
#include <assert.h>
#include <infiniband/verbs.h>
#include <mpi.h>
#include <psm2.h>
#include <psm2_mq.h>

static void use_verbs(void)
{
    struct ibv_context *context = ibv_open_device(NULL);
    struct ibv_qp pair = {.context = context};
    struct ibv_cq queue = {.context = context};
    struct ibv_sge pieces[] = {{.length = 100}, {.length = 20}, {.length = 3}};
    struct ibv_send_wr second = {.wr_id = 2, .sg_list = &pieces[2], .num_sge = 1}, *refused;
    struct ibv_send_wr first = {.wr_id = 1, .next = &second, .sg_list = pieces, .num_sge = 2};
    struct ibv_recv_wr receive = {.wr_id = 3, .sg_list = pieces, .num_sge = 1}, *refused_receive;
    assert((ibv_reg_mr)(NULL, pieces, 4096, 0)->length == 4096);
    assert(ibv_post_send(&pair, &first, &refused) == 0);
    second.wr_id = 0;
    assert(ibv_post_send(&pair, &first, &refused) == ENOMEM && refused == &second);
    assert(ibv_post_recv(&pair, &receive, &refused_receive) == 0);
    while (!ibv_poll_cq(&queue, 1, &(struct ibv_wc){0}))
        ;
    assert(ibv_close_device(context) == 0);
}

static void use_psm2(void)
{
    psm2_mq_req_t request;
    psm2_mq_tag_t tag = {0};
    assert(psm2_mq_isend2(NULL, NULL, 0, &tag, "", 77, &tag, &request) == PSM2_OK && request == (void *)&tag);
    assert(psm2_mq_irecv2(NULL, NULL, &tag, &tag, 0, &tag, 88, &request, &request) == PSM2_OK);
    assert(request == (void *)&request);
    while (psm2_mq_ipeek2(NULL, &request, NULL) != PSM2_OK)
        ;
}

static void operate(void *in, void *out, int *count, MPI_Datatype *type)
{
    (void)in, (void)out, (void)count, (void)type;
    use_verbs();
    use_psm2();
}

int main(int argc, char **argv)
{
    MPI_Op operator;
    MPI_Init(&argc, &argv);
    MPI_Op_create(operate, 1, &operator);
    MPI_Reduce_local(&(int){0}, &(int){0}, 1, MPI_INT, operator);
    MPI_Finalize();
    return 0;
}
