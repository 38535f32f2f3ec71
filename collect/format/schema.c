#include "collect/format/schema.h"

#include <string.h>

const char *const trace_layer_names[LAYER_COUNT] = {"mpi", "user", "openmp", "gpu", "transport", "tracer"};

enum trace_layer trace_layer_named(const char *name)
{
    for (int layer = 0; layer < LAYER_COUNT; layer++)
        if (strcmp(name, trace_layer_names[layer]) == 0)
            return layer;
    return LAYER_USER;
}

// clang-format off
#define TYPE_OF(type) ((type)-1 > 0 ? VALUE_UNSIGNED : VALUE_SIGNED)
#define DESCRIBE_ARRAY(type, name, length) {#name, TYPE_OF(type), offsetof(ROW, name), sizeof(type), length},
#define DESCRIBE_FIELD(type, name) DESCRIBE_ARRAY(type, name, 1)
#define DESCRIBE_TEXT(name, length) {#name, VALUE_TEXT, offsetof(ROW, name), length, 1},
#define DESCRIBE(ID, size) \
    _Static_assert(sizeof(ROW) == (size), "a stored row keeps its size"); \
    static const struct trace_field ID##_fields[] = {ID##_FIELDS(DESCRIBE_FIELD, DESCRIBE_TEXT, DESCRIBE_ARRAY) {0}}

#define ROW struct trace_header
DESCRIBE(HEADER, 176);
#undef ROW
#define ROW struct trace_block
DESCRIBE(BLOCK, 16);
#undef ROW
#define ROW struct trace_signature
DESCRIBE(SIGNATURE, 32);
#undef ROW
#define ROW struct trace_record
DESCRIBE(RECORD, 12);
#undef ROW
#define ROW struct trace_setting
DESCRIBE(SETTING, 1056);
#undef ROW
#define ROW struct trace_anchor
DESCRIBE(ANCHOR, 24);
#undef ROW
#define ROW struct trace_module
DESCRIBE(MODULE, 4192);
#undef ROW
#define ROW struct trace_function
DESCRIBE(FUNCTION, 272);
#undef ROW
#define ROW struct trace_site
DESCRIBE(SITE, 24);
#undef ROW
#define ROW struct trace_communicator
DESCRIBE(COMMUNICATOR, 32);
#undef ROW
#define ROW struct trace_name
DESCRIBE(NAME, 136);
#undef ROW
#define ROW struct trace_neighbour
DESCRIBE(NEIGHBOUR, 8);
#undef ROW
#define ROW struct trace_total
DESCRIBE(TOTAL, 360);
#undef ROW

#define SCHEMA(ID, row, name) {name, sizeof(struct trace_##row), ID##_fields},
const struct trace_schema trace_schemas[TABLE_COUNT] = {TRACE_TABLES(SCHEMA)};
// clang-format on
