#include "pmat/convert/otf2/support.h"

#include "analyses/support/text.h"
#include "analyses/support/tool.h"

const char *const otf2_posted_names[POSTED_COUNT] = {"PEAT::sender", "PEAT::comm", "PEAT::tag",
                                                     "PEAT::bytes"};

static char first_error[512];
static jmp_buf *escape;

static OTF2_ErrorCode keep_error(void *data G_GNUC_UNUSED, const char *file G_GNUC_UNUSED,
                                 uint64_t line G_GNUC_UNUSED, const char *function G_GNUC_UNUSED,
                                 OTF2_ErrorCode code, const char *format, va_list arguments)
{
    if (!*first_error && code != OTF2_WARNING && code != OTF2_DEPRECATED) {
        g_autofree char *detail = g_strdup_vprintf(format ? format : "", arguments);
        g_snprintf(first_error, sizeof first_error, "%s (%s)", OTF2_Error_GetDescription(code),
                   text_printable(detail).text);
    }
    if (*first_error && escape)
        longjmp(*escape, 1);
    return code;
}

void otf2_catch_errors(void)
{
    OTF2_Error_RegisterCallback(keep_error, NULL);
}

void otf2_escape_to(jmp_buf *place)
{
    escape = place;
}

void otf2_forget_error(void)
{
    *first_error = '\0';
}

bool otf2_check(bool good, const char *path, const char *action, GError **error)
{
    return (good && !*first_error) ||
           tool_fail(error, "%s: %s%s%s", path, action, *first_error ? ": " : "", first_error);
}

/* By OTF2_CollectiveOp. */
static const struct {
    const char *name;
    enum record_kind kind;
} operations[] = {
    {"barrier", KIND_BARRIER},
    {"bcast", KIND_FROM_ROOT},
    {"gather", KIND_TO_ROOT},
    {"gatherv", KIND_TO_ROOT},
    {"scatter", KIND_FROM_ROOT},
    {"scatterv", KIND_FROM_ROOT},
    {"allgather", KIND_ALL_TO_ALL},
    {"allgatherv", KIND_ALL_TO_ALL},
    {"alltoall", KIND_ALL_TO_ALL},
    {"alltoallv", KIND_ALL_TO_ALL},
    {"alltoallw", KIND_ALL_TO_ALL},
    {"allreduce", KIND_ALL_TO_ALL},
    {"reduce", KIND_TO_ROOT},
    {"reduce_scatter", KIND_ALL_TO_ALL},
    {"scan", KIND_SCAN},
    {"exscan", KIND_SCAN},
    {"reduce_scatter_block", KIND_ALL_TO_ALL},
};
_Static_assert(G_N_ELEMENTS(operations) == OTF2_COLLECTIVE_OP_CREATE_HANDLE, "those with data come first");

OTF2_CollectiveOp otf2_operation_of_name(const char *function)
{
    if (!g_str_has_prefix(function, "MPI_"))
        return OTF2_NO_OPERATION;
    g_autofree char *name = g_ascii_strdown(function + strlen(function[4] == 'I' ? "MPI_I" : "MPI_"), -1);
    if (g_str_has_suffix(name, "_c"))
        *strrchr(name, '_') = '\0';
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++)
        if (strcmp(name, operations[i].name) == 0)
            return (OTF2_CollectiveOp)i;
    return OTF2_NO_OPERATION;
}

OTF2_CollectiveOp otf2_operation_of_kind(enum record_kind kind)
{
    OTF2_CollectiveOp operation = 0;
    while (operation < G_N_ELEMENTS(operations) && operations[operation].kind != kind)
        operation++;
    return operation;
}

/* Making or freeing a communicator needs all its members. */
enum record_kind otf2_kind_of_operation(OTF2_CollectiveOp operation)
{
    return operation < G_N_ELEMENTS(operations) ? operations[operation].kind : KIND_ALL_TO_ALL;
}

OTF2_Paradigm otf2_paradigm_of_layer(enum trace_layer layer)
{
    return layer == LAYER_MPI      ? OTF2_PARADIGM_MPI
           : layer == LAYER_USER   ? OTF2_PARADIGM_USER
           : layer == LAYER_OPENMP ? OTF2_PARADIGM_OPENMP
           : layer == LAYER_TRACER ? OTF2_PARADIGM_MEASUREMENT_SYSTEM
                                   : OTF2_PARADIGM_NONE;
}

enum trace_layer otf2_layer_of_region(const char *name, const char *description, OTF2_Paradigm paradigm)
{
    for (int layer = 0; layer < LAYER_COUNT; layer++)
        if (paradigm == otf2_paradigm_of_layer(layer) && strcmp(description, trace_layer_names[layer]) == 0)
            return layer;
    switch (paradigm) {
    case OTF2_PARADIGM_MPI:
        return LAYER_MPI;
    case OTF2_PARADIGM_OPENMP:
        return LAYER_OPENMP;
    case OTF2_PARADIGM_CUDA:
    case OTF2_PARADIGM_OPENACC:
    case OTF2_PARADIGM_OPENCL:
    case OTF2_PARADIGM_HIP:
        return LAYER_GPU;
    case OTF2_PARADIGM_USER: /* as EZTrace defines every region, with its name as the description */
        return strcmp(name, description) == 0 && g_ascii_strncasecmp(name, "MPI_", 4) == 0 ? LAYER_MPI
                                                                                           : LAYER_USER;
    default:
        return LAYER_USER;
    }
}
