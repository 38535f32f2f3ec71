/* Marks regions of a program for PEAT's collector. There is nothing to link: without the collector the calls
 * do nothing. Regions nest, on any thread, and each ends on the thread that began it.
 *
 *     tractor_region_begin("solve");
 *     ...
 *     tractor_region_end("solve");
 */
#ifndef TRACTOR_H
#define TRACTOR_H

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

typedef void tractor_hook_type(const char *name, size_t length, const void *caller);

/* A weak reference would not do: a program that is not position-independent has it settled when linked. */
static inline __attribute__((no_instrument_function)) tractor_hook_type *tractor_find_hook(void)
{
    static void *found;
    void *address = __atomic_load_n(&found, __ATOMIC_RELAXED);
    tractor_hook_type *hook = NULL;
    if (!address) {
        address = dlsym(NULL /* RTLD_DEFAULT */, "tractor_region_hook");
        if (!address && dlerror())
            address = (void *)&found;
        __atomic_store_n(&found, address, __ATOMIC_RELAXED);
    }
    if (address != (void *)&found)
        memcpy(&hook, &address, sizeof hook);
    return hook;
}

#define TRACTOR_FUNCTION static __attribute__((noinline, unused, no_instrument_function))

TRACTOR_FUNCTION void tractor_region_begin(const char *name)
{
    tractor_hook_type *hook = tractor_find_hook();
    if (hook && name)
        hook(name, strlen(name), __builtin_return_address(0));
}

/* Also ends the regions that are still open inside it. A name that is not open is ignored. */
TRACTOR_FUNCTION void tractor_region_end(const char *name)
{
    tractor_hook_type *hook = tractor_find_hook();
    if (hook && name)
        hook(name, strlen(name), NULL);
}

#endif
