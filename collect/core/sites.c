#include "collect/core/sites.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "collect/core/modules.h"
#include "collect/core/store.h"
#include "collect/format/map.h"

/* Hashes of functions, sites and modules, to their rows plus 1. */
static struct map known;

static uint32_t lookup(uint64_t key)
{
    return (uint32_t)map_get(&known, key) - 1;
}

static uint32_t define(uint64_t key, enum trace_table table, const void *row)
{
    uint32_t number = store_define_locked(table, row);
    if (number != TRACE_NONE)
        map_set(&known, key, (uint64_t)number + 1); /* without memory it is only defined again */
    return number;
}

static uint32_t module_row(const struct loaded_module *module)
{
    if (!module->found)
        return TRACE_NONE;
    uint64_t key = hash_text(hash_text(hash_mix(TABLE_MODULE, module->base), module->name), module->build_id);
    uint32_t number = lookup(key);
    if (number != TRACE_NONE)
        return number;
    static struct trace_module row; /* too large for a small thread stack */
    describe_module(module, &row);
    return define(key, TABLE_MODULE, &row);
}

static uint32_t known_row(uint64_t key)
{
    store_lock();
    uint32_t number = lookup(key);
    store_unlock();
    return number;
}

static uint32_t define_function(uint64_t key, struct trace_function *row, const struct loaded_module *module)
{
    store_lock();
    uint32_t number = lookup(key);
    if (number == TRACE_NONE) {
        row->module = module_row(module);
        number = define(key, TABLE_FUNCTION, row);
    }
    store_unlock();
    return number;
}

uint32_t sites_function(const char *name, enum trace_layer layer)
{
    struct trace_function row = {.layer = layer};
    snprintf(row.name, sizeof row.name, "%s", name);
    return define_function(hash_text(hash_mix(TABLE_FUNCTION, layer), row.name), &row,
                           &(struct loaded_module){0});
}

uint32_t sites_function_at(uintptr_t code)
{
    uint64_t key = hash_mix(TABLE_FUNCTION, code);
    uint32_t number = known_row(key);
    if (number != TRACE_NONE)
        return number;
    /* The loader has locks of its own, so it is never asked under the store's. */
    struct loaded_module module = find_module(code);
    struct trace_function row = {.offset = code - module.base, .layer = LAYER_USER};
    Dl_info symbol = {.dli_fname = ""};
    if (dladdr((void *)code, &symbol) && symbol.dli_sname && (uintptr_t)symbol.dli_saddr == code)
        snprintf(row.name, sizeof row.name, "%s", symbol.dli_sname);
    else
        snprintf(row.name, sizeof row.name, "%s+0x%llx", basename(symbol.dli_fname),
                 (unsigned long long)row.offset);
    return define_function(key, &row, &module);
}

static uint32_t define_frame(uintptr_t address, uint32_t caller, uint32_t function)
{
    uint64_t key = hash_mix(hash_mix(TABLE_SITE, address), (uint64_t)caller << 32 | function);
    uint32_t number = known_row(key);
    if (number != TRACE_NONE)
        return number;
    struct loaded_module module = find_module(address);
    store_lock();
    number = lookup(key);
    if (number == TRACE_NONE) {
        struct trace_site row = {module.found ? address - module.base : 0, module_row(&module), caller,
                                 function, 0};
        number = define(key, TABLE_SITE, &row);
    }
    store_unlock();
    return number;
}

uint32_t sites_define(uint32_t function, const uintptr_t *frames, size_t count)
{
    if (function == TRACE_NONE)
        return TRACE_NONE;
    uint32_t caller = TRACE_NONE;
    while (count > 1)
        caller = define_frame(frames[--count], caller, TRACE_NONE);
    return define_frame(count ? frames[0] : 0, caller, function);
}

void sites_module_name(uintptr_t address, char *name, size_t size)
{
    snprintf(name, size, "%s", basename(find_module(address).name));
}
