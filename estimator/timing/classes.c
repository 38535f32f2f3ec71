#include "estimator/timing/classes.h"

struct rule {
    const char *pattern; /* in lower case, without "mpi_" */
    uint8_t value;
};

/* A call that starts or completes an operation is modelled whatever its name, unless it is kept. The names
 * also cover those that did nothing, such as a send to MPI_PROC_NULL. */
static const struct rule classes[] = {
    {"init", CALL_KEPT},
    {"init_thread", CALL_KEPT},
    {"session_init", CALL_KEPT},
    {"*finalize", CALL_KEPT},
    {"file_*", CALL_KEPT},
    {"comm_spawn*", CALL_KEPT},
    {"comm_accept", CALL_KEPT},
    {"comm_connect", CALL_KEPT},
    {"abort", CALL_KEPT},
    {"*_init", CALL_COMPUTES},
    {"*_init_c", CALL_COMPUTES},
    {"test_cancelled", CALL_COMPUTES},
    {"wait*", CALL_PROGRESSES},
    {"test*", CALL_TESTS},
    {"i*probe", CALL_TESTS},
    {"*probe", CALL_PROGRESSES},
    {"parrived", CALL_TESTS},
    {"request_get_status*", CALL_TESTS},
    {"win_wait", CALL_PROGRESSES},
    {"win_test", CALL_TESTS},
    {"win_fence", CALL_CLOSES_EPOCH},
    {"win_flush*", CALL_CLOSES_EPOCH},
    {"win_unlock*", CALL_CLOSES_EPOCH},
    {"win_complete", CALL_CLOSES_EPOCH},
    {"win_lock*", CALL_MODELLED},
    {"win_start", CALL_MODELLED},
    {"win_post", CALL_MODELLED},
    {"*send*", CALL_MODELLED},
    {"*recv*", CALL_MODELLED},
    {"start*", CALL_MODELLED},
    {"pready*", CALL_MODELLED},
    {"*", CALL_COMPUTES},
};

static const struct rule operations[] = {
    {"*neighbor*", OPERATION_NEIGHBOURS}, {"*reduce_scatter*", OPERATION_REDUCE_SCATTER},
    {"*allreduce*", OPERATION_ALLREDUCE}, {"*allgather*", OPERATION_ALLGATHER},
    {"*alltoall*", OPERATION_ALLTOALL},   {"*bcast*", OPERATION_BCAST},
    {"*scatter*", OPERATION_SCATTER},     {"*gather*", OPERATION_GATHER},
    {"*reduce*", OPERATION_REDUCE},       {"*scan*", OPERATION_SCAN},
    {"*barrier", OPERATION_BARRIER},      {"win_fence", OPERATION_BARRIER},
    {"start*", OPERATION_UNNAMED},        {"*", OPERATION_CREATION},
};

static uint8_t apply(const struct rule *rule, const char *function)
{
    const char *underscore = strchr(function, '_');
    g_autofree char *name = g_ascii_strdown(underscore ? underscore + 1 : function, -1);
    while (!g_pattern_match_simple(rule->pattern, name))
        rule++;
    return rule->value;
}

void classes_assign(struct model *model)
{
    const struct trace *trace = model->trace;
    struct column pairs = {0};
    const uint8_t *layer = trace->function_layers;
    COLUMN_EACH(const struct matched_function, function, &trace->tables[MATCHED_FUNCTION]) {
        bool is_mpi = *layer == LAYER_MPI;
        uint8_t other_class = *layer++ == LAYER_TRACER ? CALL_KEPT : CALL_COMPUTES;
        *COLUMN_ADD(&pairs, uint8_t) = is_mpi ? apply(classes, function->name) : other_class;
        *COLUMN_ADD(&pairs, uint8_t) = is_mpi ? apply(operations, function->name) : OPERATION_UNNAMED;
    }
    exchange_broadcast(&pairs, 0);
    model->function_operations = g_new(uint8_t, (size_t)trace->function_count + 1);
    for (size_t function = 0; function < trace->function_count; function++)
        model->function_operations[function] = (uint8_t)pairs.data[2 * function + 1];
    model->site_classes = g_new(uint8_t, (size_t)trace->site_count + 1);
    for (uint32_t site = 0; site < trace->site_count; site++) {
        size_t function = trace->site_functions[site];
        model->site_classes[site] =
            function == TRACE_NONE ? CALL_COMPUTES : (uint8_t)pairs.data[2 * function];
    }
    column_free(&pairs);
}
