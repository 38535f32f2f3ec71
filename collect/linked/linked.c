/* libtractor.mpich.a. A preload cannot replace functions inside the program, so this is linked in before a
 * static MPI, whose MPI_ names are weak. Each function jumps to the shared collector's, which thus sees the
 * program's own return address. Without that library it jumps straight to MPI. */
#include "collect/linked/linked.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "collect/mpi/stubs.h"

#define COLLECTOR "libtractor.mpich.so"

typedef void (*any_function)(void);

// clang-format off
#define LINKED(name, arity) \
    word P##name(LIST_##arity(PARAMETER)); \
    static __typeof__(P##name) *target_##name = P##name; \
    word name(LIST_##arity(PARAMETER)) { return target_##name(LIST_##arity(VALUE)); }
#include "linked_mpich.h"
#undef LINKED

static const struct linked_function {
    const char *name;
    any_function real;
    void *target;
} linked_functions[] = {
#define LINKED(name, arity) {#name, (any_function)P##name, &target_##name},
#include "linked_mpich.h"
    {0}};
// clang-format on

void MPIR_Dup_fn(void); /* by which the collector knows MPICH */

static void *find(const char *symbol)
{
    if (strcmp(symbol, "MPIR_Dup_fn") == 0)
        return (void *)MPIR_Dup_fn;
    for (const struct linked_function *function = linked_functions; function->name; function++)
        if (strcmp(symbol + (*symbol == 'P'), function->name) == 0)
            return (void *)function->real;
    return NULL;
}

/* Before the program's own constructors, which may call MPI. */
__attribute__((constructor(101))) static void load_collector(void)
{
    void *collector = dlopen(COLLECTOR, RTLD_NOW | RTLD_GLOBAL);
    void *use = collector ? dlsym(collector, "tractor_use_linked_mpi") : NULL;
    if (!use) {
        fprintf(stderr, "tractor: nothing is traced: %s; start the program with tractor\n", dlerror());
        return;
    }
    ((__typeof__(tractor_use_linked_mpi) *)use)(find);
    for (const struct linked_function *function = linked_functions; function->name; function++) {
        void *wrapper = dlsym(collector, function->name);
        if (wrapper)
            memcpy(function->target, &wrapper, sizeof wrapper);
    }
    dlerror();
}
