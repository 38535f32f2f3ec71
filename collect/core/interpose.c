#include "collect/core/interpose.h"

#include <dlfcn.h>
#include <errno.h>

/* Reached only by a program that looks for a function by name, finds ours, and has no library behind it. */
static intptr_t fail(void)
{
    return -1;
}

/* RTLD_NEXT misses a library that was opened privately, and in old versions of glibc gives the oldest version
 * of a symbol. So it only tells which library to ask. */
void *interpose_find(const char *library, const char *name)
{
    int saved = errno;
    void *next = dlsym(RTLD_NEXT, name);
    Dl_info place;
    void *handle = dlopen(next && dladdr(next, &place) ? place.dli_fname : library, RTLD_LAZY | RTLD_NOLOAD);
    void *found = handle ? dlsym(handle, name) : next;
    dlerror();
    errno = saved;
    return found ? found : (void *)fail;
}
