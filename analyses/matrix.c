/* Who sends how much to whom, by rank and by node. Only pairs with messages have a row. */
#include "analyses/parallel/router.h"
#include "analyses/questions.h"
#include "analyses/support/sort.h"
#include "analyses/support/tally.h"

/* /node_matrix has the same columns. */
static inline void add_traffic(struct tally *pairs, struct matched_matrix more)
{
    struct matched_matrix *sum =
        TALLY_ROW(pairs, key_pair((uint32_t)more.sender, (uint32_t)more.receiver), struct matched_matrix);
    *sum = (struct matched_matrix){more.sender, more.receiver, sum->count + more.count,
                                   sum->bytes + more.bytes, sum->time + more.time};
}

static void serve(void *pairs, struct column *rows)
{
    COLUMN_EACH(const struct matched_matrix, row, rows)
        add_traffic(pairs, *row);
}

static void sum_nodes(struct trace *trace)
{
    int64_t nodes = 1;
    for (int32_t rank = 0; rank < trace->size; rank++)
        nodes = MAX(nodes, trace->nodes[rank] + 1);
    struct tally own = {0}, pairs = {0};
    COLUMN_EACH(const struct matched_matrix, row, &trace->tables[MATCHED_MATRIX])
        add_traffic(&own, (struct matched_matrix){trace->nodes[row->sender], trace->nodes[row->receiver],
                                                  row->count, row->bytes, row->time});
    struct router router = router_open(serve, NULL, &pairs);
    COLUMN_EACH(const struct matched_matrix, row, &own.rows)
        *ROUTER_ADD(&router, (int)((int64_t)MAX(row->sender, 0) * process_count / nodes),
                    struct matched_matrix) = *row;
    router_close(&router);
    SORT_BY(&pairs.rows, struct matched_matrix, receiver);
    SORT_BY(&pairs.rows, struct matched_matrix, sender);
    tally_drain(&pairs, &trace->tables[MATCHED_NODE_MATRIX]);
    tally_free(&own);
}

void matrix_sum(struct trace *trace)
{
    EACH_RANK(rank, trace) {
        struct tally pairs = {0};
        for (uint32_t i = 0; i < rank->send_count; i++) {
            const struct end *send = &rank->sends[i];
            if (end_is_matched(send))
                add_traffic(&pairs,
                            (struct matched_matrix){rank->rank, send->peer, 1, send->bytes,
                                                    rank->arrivals[i].end - rank->events[send->event].start});
        }
        SORT_BY(&pairs.rows, struct matched_matrix, receiver);
        tally_drain(&pairs, &trace->tables[MATCHED_MATRIX]);
    }
    sum_nodes(trace);
}
