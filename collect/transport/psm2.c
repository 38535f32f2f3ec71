/* PSM2: its matched queues. */
#include <psm2.h>
#include <psm2_mq.h>

#include "collect/transport/transport.h"

#define LIBRARY "libpsm2.so.2"

// clang-format off
#define POLL (result == PSM2_MQ_NO_COMPLETIONS ? CALL_IDLE : CALL_UNSIZED)
#define SEND(tag) psm2_mq_t, psm2_epaddr_t, uint32_t, tag, const void *, uint32_t
#define RECEIVE uint32_t, void *, uint32_t, void *, psm2_mq_req_t *
#define MATCH psm2_mq_t, uint64_t, uint64_t
#define MATCH2 psm2_mq_t, psm2_epaddr_t, psm2_mq_tag_t *, psm2_mq_tag_t *
#define CALL(name, size, ...) INTERPOSE(psm2_error_t, name, size, __VA_ARGS__)
CALL(psm2_mq_send, a5, SEND(uint64_t))
CALL(psm2_mq_send2, a5, SEND(psm2_mq_tag_t *))
CALL(psm2_mq_isend, a5, SEND(uint64_t), void *, psm2_mq_req_t *)
CALL(psm2_mq_isend2, a5, SEND(psm2_mq_tag_t *), void *, psm2_mq_req_t *)
CALL(psm2_mq_irecv, a5, MATCH, RECEIVE)
CALL(psm2_mq_irecv2, a6, MATCH2, RECEIVE)
CALL(psm2_mq_imrecv, a3, psm2_mq_t, RECEIVE)
CALL(psm2_mq_iprobe, POLL, MATCH, psm2_mq_status_t *)
CALL(psm2_mq_iprobe2, POLL, MATCH2, psm2_mq_status2_t *)
CALL(psm2_mq_improbe, POLL, MATCH, psm2_mq_req_t *, psm2_mq_status_t *)
CALL(psm2_mq_improbe2, POLL, MATCH2, psm2_mq_req_t *, psm2_mq_status2_t *)
CALL(psm2_mq_ipeek, POLL, psm2_mq_t, psm2_mq_req_t *, psm2_mq_status_t *)
CALL(psm2_mq_ipeek2, POLL, psm2_mq_t, psm2_mq_req_t *, psm2_mq_status2_t *)
CALL(psm2_mq_test, POLL, psm2_mq_req_t *, psm2_mq_status_t *)
CALL(psm2_mq_test2, POLL, psm2_mq_req_t *, psm2_mq_status2_t *)
CALL(psm2_mq_wait, CALL_UNSIZED, psm2_mq_req_t *, psm2_mq_status_t *)
CALL(psm2_mq_wait2, CALL_UNSIZED, psm2_mq_req_t *, psm2_mq_status2_t *)
CALL(psm2_poll, result == PSM2_OK_NO_PROGRESS ? CALL_IDLE : CALL_UNSIZED, psm2_ep_t)
// clang-format on
