#include "analyses/deadlock.h"

#include "analyses/support/tally.h"

#define NUMBER_MASK ((UINT64_C(1) << 60) - 1)

struct node {
    uint64_t key;
    bool any, free, on_cycle;
    uint32_t blockers; /* targets that are not known to be free */
    uint32_t needers;  /* the first edge to it, plus 1 */
    uint32_t visit;
    struct node *next; /* its lowest target; of a stuck node, its lowest stuck one */
};

struct edge {
    uint32_t node, target, next;
};

struct graph {
    struct tally nodes;
    struct column edges;
};

static uint32_t number_node(struct graph *graph, uint64_t key)
{
    struct node *node = TALLY_ROW(&graph->nodes, key, struct node);
    node->key = key;
    node->any |= key >> 60 == NODE_RANK || key >> 60 == NODE_ANY_RANK;
    return (uint32_t)(node - COLUMN_ROWS(&graph->nodes.rows, struct node));
}

static struct node *node_at(const struct graph *graph, uint32_t number)
{
    return &COLUMN_ROWS(&graph->nodes.rows, struct node)[number];
}

static void add_need(struct graph *graph, uint64_t from, uint64_t to)
{
    uint32_t node = number_node(graph, from), target = number_node(graph, to);
    *COLUMN_ADD(&graph->edges, struct edge) = (struct edge){node, target, node_at(graph, target)->needers};
    node_at(graph, target)->needers = (uint32_t)COLUMN_COUNT(&graph->edges, struct edge);
    node_at(graph, node)->blockers++;
}

static void add_ranks(struct graph *graph, const struct trace *trace)
{
    static const char *const content_with_one[] = {"MPI_Waitany", "MPI_Waitsome", NULL};
    g_autofree bool *unfinished = g_new0(bool, trace->size);
    COLUMN_EACH(const struct matched_unfinished, row, &trace->tables[MATCHED_UNFINISHED]) {
        uint64_t thread = thread_node(row->rank, (uint32_t)row->thread);
        const char *name = TRACE_ROWS(trace, FUNCTION, function)[trace->site_functions[row->site]].name;
        add_need(graph, node_key(NODE_RANK, (uint64_t)row->rank), thread);
        node_at(graph, number_node(graph, thread))->any = g_strv_contains(content_with_one, name);
        if (trace->endings[row->rank] != ENDING_CUT) /* it has reached Finalize, and will do no more */
            add_need(graph, thread, node_key(NODE_FINALIZE, 0));
        unfinished[row->rank] = true;
    }
    for (int32_t rank = 0; rank < trace->size; rank++) {
        uint64_t node = node_key(NODE_RANK, (uint64_t)rank);
        add_need(graph, node_key(NODE_ANY_RANK, 0), node);
        if (trace->endings[rank] >= ENDING_CUT)
            add_need(graph, node_key(NODE_FINALIZE, 0), node);
        else if (!unfinished[rank])
            add_need(graph, node, node_key(NODE_FINALIZE, 0));
    }
}

static void free_nodes(const struct graph *graph)
{
    struct column queue = {0};
    COLUMN_EACH(struct node, node, &graph->nodes.rows)
        if ((node->free = node->blockers == 0))
            *COLUMN_ADD(&queue, uint32_t) = node->needers;
    for (size_t i = 0; i < COLUMN_COUNT(&queue, uint32_t); i++) {
        for (uint32_t next = COLUMN_ROWS(&queue, uint32_t)[i]; next;) {
            const struct edge *edge = &COLUMN_ROWS(&graph->edges, struct edge)[next - 1];
            struct node *node = node_at(graph, edge->node);
            if (!node->free && (node->free = node->any || --node->blockers == 0))
                *COLUMN_ADD(&queue, uint32_t) = node->needers;
            next = edge->next;
        }
    }
    column_free(&queue);
}

static void find_cycles(const struct graph *graph)
{
    COLUMN_EACH(const struct edge, edge, &graph->edges) {
        struct node *node = node_at(graph, edge->node), *target = node_at(graph, edge->target);
        if (target->key != node_key(NODE_FREE, 0) && (node->free || !target->free) &&
            (!node->next || target->key < node->next->key))
            node->next = target;
    }
    uint32_t visit = 0;
    COLUMN_EACH(struct node, first, &graph->nodes.rows) {
        struct node *node = first;
        for (visit++; !node->free && !node->visit; node = node->next)
            node->visit = visit;
        for (; node->visit == visit && !node->on_cycle; node = node->next)
            node->on_cycle = true;
    }
}

/* If no rank can move, a wildcard waits as much for the next rank as for any other. */
static void point_wildcards(const struct graph *graph, const struct trace *trace)
{
    COLUMN_EACH(struct edge, edge, &graph->edges) {
        const struct node *target = node_at(graph, edge->target);
        if (target->key != node_key(NODE_ANY_RANK, 0) || target->free)
            continue;
        uint64_t rank = (node_at(graph, edge->node)->key & NUMBER_MASK) >> 24;
        const struct node *next =
            tally_find(&graph->nodes, node_key(NODE_RANK, (rank + 1) % (uint64_t)trace->size));
        edge->target = (uint32_t)(next - node_at(graph, 0));
    }
}

void deadlock_find(struct trace *trace, const struct column *needs)
{
    struct graph graph = {0};
    add_ranks(&graph, trace);
    COLUMN_EACH(const struct need, need, needs)
        add_need(&graph, need->node, need->target);
    free_nodes(&graph);
    point_wildcards(&graph, trace);
    find_cycles(&graph);
    COLUMN_EACH(struct matched_unfinished, row, &trace->tables[MATCHED_UNFINISHED]) {
        const struct node *thread = tally_find(&graph.nodes, thread_node(row->rank, (uint32_t)row->thread));
        const struct node *next =
            thread->next && thread->next->key >> 60 >= NODE_INSTANCE ? thread->next->next : thread->next;
        row->waits_for = next && next->key >> 60 == NODE_RANK ? (int32_t)(next->key & NUMBER_MASK) : -1;
        row->deadlocked = (int8_t)thread->on_cycle;
    }
    tally_free(&graph.nodes);
    column_free(&graph.edges);
}
