/* The rank's functions, call sites and modules. Each is written to the journal when first met.
 * These take the store's lock: hot paths keep the answers in their thread's cache. */
#pragma once

#include "collect/format/schema.h"

/* All return a row, or TRACE_NONE once the store has ended. */
uint32_t sites_function(const char *name, enum trace_layer layer);

/* A function known only by its code, which the tools name from the symbols. */
uint32_t sites_function_at(uintptr_t code);

/* `frames` are return addresses, innermost first. With none, the site is the function's alone. */
uint32_t sites_define(uint32_t function, const uintptr_t *frames, size_t count);

/* The file name, without its folder, of the module that holds an address; "" for the program or none. */
void sites_module_name(uintptr_t address, char *name, size_t size);
