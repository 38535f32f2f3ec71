#include "collect/mpi/callers.h"

#include <errno.h>
#include <fnmatch.h>

#include "collect/core/sites.h"
#include "collect/mpi/library.h"

static enum origin origin_of(uintptr_t address)
{
    /* A call seems to be the collector's when a binding that it called ends with a jump. */
    static const struct {
        const char *pattern;
        enum origin origin;
    } modules[] = {
        {"libmpi.so*", ORIGIN_LIBRARY},     {"libmpich.so*", ORIGIN_LIBRARY},
        {"libmpi_cray.*", ORIGIN_LIBRARY},  {"mca_*.so", ORIGIN_LIBRARY},
        {"libmca_*", ORIGIN_LIBRARY},       {"libtractor*", ORIGIN_BINDING},
        {"libmpifort*", ORIGIN_BINDING},    {"libmpichfort*", ORIGIN_BINDING},
        {"libmpi_mpifh*", ORIGIN_BINDING},  {"libmpi_usempi*", ORIGIN_BINDING},
        {"libmpicxx.so*", ORIGIN_BINDING},  {"libmpichcxx.so*", ORIGIN_BINDING},
        {"libmpi_cxx.so*", ORIGIN_BINDING},
    };
    char name[256];
    sites_module_name(address, name, sizeof name);
    for (size_t i = 0; i < sizeof modules / sizeof *modules; i++)
        if (fnmatch(modules[i].pattern, name, 0) == 0)
            return modules[i].origin;
    return ORIGIN_PROGRAM;
}

struct cached_site caller_site(struct thread *thread, enum function_id id, uintptr_t caller)
{
    struct cached_site site = {caller_key(id, caller), TRACE_NONE, ORIGIN_LIBRARY};
    const struct cached_site *cached = site_cache_find(thread, site.key);
    if (likely(cached))
        return *cached;
    int saved = errno;
    enum thread_state state = thread->state;
    thread->state = THREAD_BUSY;
    uintptr_t address = caller_address(caller);
    enum origin origin = caller & AS_PROGRAM ? ORIGIN_PROGRAM : origin_of(address);
    if (origin == ORIGIN_PROGRAM) {
        uint32_t function = sites_function(function_names[id].name, LAYER_MPI);
        site.site = sites_define(function, &address, 1);
        site.function = site.site == TRACE_NONE ? ORIGIN_LIBRARY : function;
    } else {
        site.function = origin;
    }
    thread->state = state;
    errno = saved;
    return *site_cache_put(thread, site);
}
