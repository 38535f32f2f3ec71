#include "collect/mpi/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>

#include "collect/core/warn.h"
#include "collect/linked/linked.h"

#define FUNCTION_NAME(id, name, group) {name, group},
const struct function_name function_names[FUNCTION_COUNT] = {MPI_FUNCTIONS(FUNCTION_NAME)};

_Atomic any_function library_functions[2][FUNCTION_COUNT];

struct search {
    int skip;
    char name[1024];
};

static int take_name(struct dl_phdr_info *loaded, size_t size, void *data)
{
    (void)size;
    struct search *search = data;
    if (search->skip-- > 0)
        return 0;
    snprintf(search->name, sizeof search->name, "%s", loaded->dlpi_name);
    return 1;
}

static bool is_real(const void *address)
{
    Dl_info place;
    return address && dladdr(address, &place) && !strstr(basename(place.dli_fname), "libtractor");
}

/* A library opened with RTLD_LOCAL, as Python opens its modules, is not in the global scope. The loader
 * holds a lock during its walk, so each object is opened after a walk of its own. */
static void *find_in_any_object(const char *symbol)
{
    for (int index = 1;; index++) {
        struct search search = {index, ""};
        if (!dl_iterate_phdr(take_name, &search))
            return NULL;
        void *object = dlopen(search.name, RTLD_LAZY | RTLD_NOLOAD);
        void *address = object ? dlsym(object, symbol) : NULL;
        if (is_real(address))
            return address; /* left open, so that the address stays good */
        if (object)
            dlclose(object);
    }
}

static linked_finder *find_linked;

EXPORTED void tractor_use_linked_mpi(linked_finder *find)
{
    find_linked = find;
}

static void *find_symbol(void *scope, const char *symbol)
{
    if (find_linked)
        return find_linked(symbol);
    int saved = errno;
    void *address = dlsym(scope, symbol);
    if (!is_real(address))
        address = find_in_any_object(symbol);
    dlerror(); /* the program must not find our failures there */
    errno = saved;
    return address;
}

any_function library_find(const char *symbol)
{
    return (any_function)find_symbol(RTLD_NEXT, symbol);
}

/* A library may test a weak reference to these to learn whether MPI is in use. */
static int answer_no(int *flag)
{
    *flag = 0;
    return MPI_SUCCESS;
}

static int refuse(void)
{
    return MPI_ERR_OTHER;
}

any_function library_resolve(enum function_id id, bool pmpi)
{
    char symbol[128];
    snprintf(symbol, sizeof symbol, "%s%s", pmpi ? "P" : "", function_names[id].name);
    any_function function = library_find(symbol);
    library_functions[pmpi][id] = function;
    if (function)
        return function;
    if (id == FN_Initialized || id == FN_Finalized)
        return (any_function)answer_no;
    warn("the program calls %s, which no loaded library defines", symbol);
    return (any_function)refuse;
}

#ifdef OPEN_MPI
struct predefined predefined;
#endif

enum library_state library_identify(const char **advice)
{
    if (!library_find("PMPI_Init"))
        return LIBRARY_ABSENT;
    bool open_mpi = find_symbol(RTLD_DEFAULT, "ompi_mpi_comm_world");
    if (!open_mpi && !find_symbol(RTLD_DEFAULT, "MPIR_Dup_fn")) {
        *advice = "an MPI that is compatible with neither MPICH nor Open MPI";
        return LIBRARY_FOREIGN;
    }
    *advice = open_mpi ? "Open MPI: use libtractor.openmpi.so, or let tractor choose"
                       : "MPICH or a relative: use libtractor.mpich.so, or let tractor choose";
#ifdef OPEN_MPI
    /* The global scope comes first, since the program may hold the copy that counts. */
#define PREDEFINED_FIND(name) predefined.name = find_symbol(RTLD_DEFAULT, #name);
    PREDEFINED(PREDEFINED_FIND)
    return open_mpi ? LIBRARY_OURS : LIBRARY_FOREIGN;
#else
    return open_mpi ? LIBRARY_FOREIGN : LIBRARY_OURS;
#endif
}
