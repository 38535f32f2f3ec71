/* Turns the addresses in a trace into symbols, files and lines. A module is used only if its build id, or
 * else its size and date, are those recorded, so a rebuilt program never gives wrong lines. */
#pragma once

#include "collect/format/schema.h"

struct symbols;

/* The GOptionEntry that sets `folders`, a `char **`. */
#define SYMBOLS_OPTION(folders) \
    { \
        "symbols", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, folders, \
            "Look here for programs, libraries and debug files that have moved; may be repeated", "DIR" \
    }

/* Empty strings and 0 for what is unknown. The strings are the resolver's. */
struct place {
    const char *symbol, *file;
    int line;
};

/* `folders`, which is NULL or ends with NULL, are searched for modules that have moved or changed. */
struct symbols *symbols_new(const char *const *folders);
void symbols_free(struct symbols *symbols);

/* The call that returns to `offset`, named by the innermost function inlined there, demangled. */
struct place symbols_place(struct symbols *symbols, const struct trace_module *module, uint64_t offset);

/* The demangled name of the function that starts at `offset`, or else "MODULE+0xOFFSET". */
const char *symbols_function(struct symbols *symbols, const struct trace_module *module, uint64_t offset);

/* Lines that name the modules which were missing or rebuilt, and what to do; empty if there were none. */
const char *symbols_warnings(const struct symbols *symbols);
