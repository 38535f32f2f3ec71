#include "collect/core/stacks.h"

#include <dlfcn.h>
#include <errno.h>

#include "collect/core/settings.h"
#include "collect/core/sites.h"
#include "collect/core/warn.h"

#define LIBUNWIND "libunwind.so.8"
#define MAX_OWN_FRAMES 16 /* of the collector and a language binding, below the caller's */

static int (*take_backtrace)(void **frames, int size);

/* Each frame costs time, so ask for as many of the collector's own as the last stack had. */
static THREAD_LOCAL int own_frames;

bool stacks_start(void)
{
    void *library = dlopen(LIBUNWIND, RTLD_NOW | RTLD_LOCAL);
    take_backtrace = library ? (int (*)(void **, int))dlsym(library, "unw_backtrace") : NULL;
    if (!take_backtrace)
        warn("call sites are recorded without their stacks: %s", dlerror());
    return take_backtrace != NULL;
}

uint32_t stacks_site(struct thread *thread, const struct cached_site *plain, uintptr_t caller, int depth)
{
    uintptr_t frames[MAX_OWN_FRAMES + MAX_RETURN_LEVELS];
    int saved = errno, count, first;
    uint32_t site = plain->site, function = plain->function;
    for (int own = own_frames;; own = MAX_OWN_FRAMES) {
        count = take_backtrace((void **)frames, own + depth);
        for (first = 0; first < count && frames[first] != caller;)
            first++;
        if ((first < count && first <= own) || own == MAX_OWN_FRAMES)
            break;
    }
    if (first < count && first <= MAX_OWN_FRAMES) {
        own_frames = first;
        count = count - first < depth ? count - first : depth;
        uint64_t key = site;
        for (int i = 0; i < count; i++)
            key = (key ^ key >> 29 ^ frames[first + i]) * HASH_MULTIPLIER;
        const struct cached_site *cached = site_cache_find(thread, key);
        if (!cached)
            cached = site_cache_put(
                thread,
                (struct cached_site){key, sites_define(function, frames + first, (size_t)count), function});
        site = cached->site;
    }
    errno = saved;
    return site;
}
