/* One program or library, opened with libdw: which function, file and line an address belongs to. */
#pragma once

#include <glib.h>

#include "collect/format/schema.h"

struct symbols_module;

/* NULL unless `path` is the very build that was recorded. `debug_path` is libdwfl's list of the places for
 * separate debug files. */
struct symbols_module *symbols_module_open(const char *path, const struct trace_module *recorded,
                                           const char *debug_path);
void symbols_module_close(struct symbols_module *module);

/* These take addresses as the module was linked, and return text that the caller frees, or NULL. */
char *symbols_module_function(struct symbols_module *module, uint64_t address, bool inlined);
char *symbols_module_source(struct symbols_module *module, uint64_t address, int *line);

/* A C++ or Fortran name as the programmer wrote it, or NULL if it is not mangled. */
char *symbols_demangle(const char *name);
