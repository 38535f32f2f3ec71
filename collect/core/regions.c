#include "collect/core/regions.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

#include "collect/core/nesting.h"
#include "collect/core/settings.h"
#include "collect/core/sites.h"

_Atomic bool regions_are_recorded = true, regions_are_forwarded;

uint64_t region_key(const char *name, size_t length)
{
    return hash_bytes(LAYER_USER, name, length) | 1;
}

/* A region is a name, or the address of a function's code if the name is null. */
static void open_region(struct thread *thread, uint64_t key, const char *name, size_t length,
                        uintptr_t caller)
{
    if (!regions_are_recorded ||
        (!store_is_open() && (settings[SET_PCONTROL].number || store_early_is_full()))) {
        nesting_open_region(thread, key, TRACE_NONE);
        return;
    }
    uint64_t site_key = hash_mix(key, caller);
    const struct cached_site *cached = site_cache_find(thread, site_key);
    if (unlikely(!cached)) {
        int saved = errno;
        char text[sizeof((struct trace_function *)0)->name];
        snprintf(text, sizeof text, "%.*s", (int)(length < sizeof text ? length : sizeof text),
                 name ? name : "");
        uint32_t function = name ? sites_function(text, LAYER_USER) : sites_function_at(key);
        cached = site_cache_put(thread,
                                (struct cached_site){site_key, sites_define(function, &caller, 1), function});
        errno = saved;
    }
    nesting_open_region(thread, key, cached->site);
}

void region_open(struct thread *thread, const char *name, size_t length, uintptr_t caller)
{
    open_region(thread, region_key(name, length), name, length, caller);
}

/* Begins a region, or ends one if there is no caller. */
static void change_region(uint64_t key, const char *name, size_t length, uintptr_t caller)
{
    struct thread *thread = nesting_if_available(recorder_attach());
    if (!thread)
        return;
    enum thread_state state = thread->state;
    thread->state = THREAD_BUSY;
    if (state == THREAD_INSIDE)
        nesting_open_call(thread);
    if (caller)
        open_region(thread, key, name, length, caller);
    else
        nesting_close_region(thread, key);
    if (unlikely(thread->attention))
        recorder_attend(thread);
    thread->state = state;
}

static void *find_next(void *_Atomic *known, const char *name)
{
    void *next = *known;
    if (!next)
        *known = next = dlsym(RTLD_NEXT, name);
    return next;
}

/* What tractor.h and tractor.f90 look up. A null `caller` ends the region. */
EXPORTED void tractor_region_hook(const char *name, size_t length, const void *caller)
{
    if (likely(!regions_are_forwarded)) {
        change_region(region_key(name, length), name, length, (uintptr_t)caller);
        return;
    }
    static void *_Atomic known;
    __typeof__(tractor_region_hook) *next = find_next(&known, __func__);
    if (next)
        next(name, length, caller);
}

typedef void function_hook(void *code, void *caller);

/* Instrumented functions count from MPI_Init: a process that never calls it is left alone. */
static void change_function(void *_Atomic *known, const char *hook, void *code, void *caller, bool begins)
{
    if (likely(store_is_open()))
        change_region((uintptr_t)code, NULL, 0, begins ? (uintptr_t)caller : 0);
    function_hook *next = find_next(known, hook);
    if (next)
        next(code, caller); /* another tool's, or the C library's, which does nothing */
}

EXPORTED void __cyg_profile_func_enter(void *code, void *caller)
{
    static void *_Atomic known;
    change_function(&known, __func__, code, caller, true);
}

EXPORTED void __cyg_profile_func_exit(void *code, void *caller)
{
    static void *_Atomic known;
    change_function(&known, __func__, code, caller, false);
}
