#include "collect/mpi/dispatch.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>

#include "collect/core/layer.h"
#include "collect/core/nesting.h"
#include "collect/core/regions.h"
#include "collect/core/warn.h"
#include "collect/mpi/datatypes.h"
#include "collect/mpi/record.h"
#include "collect/mpi/requests.h"

#define FORTRAN_VARIANTS 3

/* The Fortran call that a thread in THREAD_BINDING is on its way to make. */
struct binding {
    enum function_id id;
    uintptr_t caller;
    bool reached;
};
static THREAD_LOCAL struct binding binding;

static _Atomic enum library_state library_state = LIBRARY_ABSENT;

/* When tractor cannot tell the MPI beforehand, it loads both collectors, and the first hands over. */
struct dispatchers {
    __typeof__(dispatch_c) *c;
    __typeof__(dispatch_fortran) *fortran;
};
EXPORTED const struct dispatchers tractor_dispatchers = {dispatch_c, dispatch_fortran};
static const struct dispatchers *other_collector;

static bool is_poll(const struct call *base)
{
    const struct function *function = ((const struct call_frame *)base)->function;
    return function->places[ROLE_FLAG] || function->options & OPTION_POLLS;
}

static void start_adapter(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static THREAD_LOCAL bool starting; /* a library that we load may call MPI */
    if (starting)
        return;
    int saved = errno;
    starting = true;
    pthread_mutex_lock(&lock);
    const char *advice;
    enum library_state state = library_state == LIBRARY_ABSENT ? library_identify(&advice) : LIBRARY_ABSENT;
    if (state == LIBRARY_OURS) {
        recorder_start();
        requests_start();
        filter_start();
        layers_start(strcmp(FLAVOUR, "openmpi") == 0, is_poll);
    } else if (state == LIBRARY_FOREIGN) {
        other_collector = dlsym(RTLD_NEXT, "tractor_dispatchers");
        regions_are_forwarded = other_collector != NULL;
        const struct dispatchers *first = dlsym(RTLD_DEFAULT, "tractor_dispatchers");
        if (!other_collector && first->c == dispatch_c)
            warn("nothing is traced: this is libtractor." FLAVOUR ".so, but the program uses %s", advice);
        dlerror();
    }
    if (state != LIBRARY_ABSENT)
        library_state = state;
    pthread_mutex_unlock(&lock);
    starting = false;
    errno = saved;
}

static word pass_on(struct target target)
{
    return target_invoke(target);
}

ALWAYS_INLINE word record(struct thread *thread, struct target target, uintptr_t caller,
                          const struct cached_site *site, unsigned mode)
{
    const struct family *family = target.fortran ? NULL : functions[target.id].family;
    return record_call(thread, target, caller, site, mode, family ? family->before : NULL,
                       family ? family->after : NULL);
}

/* The program's call, in any state of its thread. */
static word record_slowly(struct thread *thread, struct target target, uintptr_t caller, unsigned mode)
{
    struct cached_site site = caller_site(thread, target.id, caller);
    if (site.site == TRACE_NONE)
        return pass_on(target);
    enum thread_state state = thread->state;
    if (state == THREAD_INSIDE) {
        thread->state = THREAD_BUSY;
        nesting_open_call(thread);
        thread->state = state;
    }
    return record(thread, target, caller, &site, state == THREAD_IDLE ? mode : mode | MODE_NESTED);
}

/* The calling thread, or NULL if the call is only to be passed on. */
static struct thread *recording_thread(void)
{
    struct thread *thread = library_state == LIBRARY_OURS ? recorder_attach() : NULL;
    if (!thread && library_state == LIBRARY_OURS && store_has_ended())
        filter_stop();
    return nesting_if_available(thread);
}

/* Calls before MPI_Init wait in memory, so only so many are recorded. */
static unsigned mode_of(enum function_id id)
{
    return !functions[id].family && store_early_is_full() ? MODE_OFF : filter_modes[id];
}

static bool is_in_file_call(const struct thread *thread)
{
    const struct call_frame *outer = (const struct call_frame *)thread->call;
    return strcmp(function_names[outer->function - functions].group, "io") == 0;
}

/* The address to charge a C call to, or 0 if the call is MPI's own. */
static uintptr_t find_program_caller(struct thread *thread, enum function_id id, uintptr_t caller)
{
    enum origin origin = site_origin(caller_site(thread, id, caller));
    switch (thread->state) {
    case THREAD_BINDING:
        if (origin == ORIGIN_PROGRAM || binding.reached || functions[id].base != functions[binding.id].base)
            return origin == ORIGIN_PROGRAM ? caller : 0;
        binding.reached = true;
        return binding.caller;
    case THREAD_INSIDE:
        /* MPI uses PMPI_ names, and so does another tool's wrapper of the call that we are in. A callback
         * that ends with an MPI call returns straight into the library. So do ROMIO's own calls, but
         * outside a file's call they are never ones with meaning. */
        if (caller & VIA_PMPI || origin == ORIGIN_BINDING)
            return 0;
        if (origin == ORIGIN_PROGRAM)
            return caller;
        return functions[id].family && !is_in_file_call(thread) ? caller | AS_PROGRAM : 0;
    default:
        /* A binding that was entered by a name that we do not export: its messages must still be seen. */
        if (origin == ORIGIN_BINDING && functions[id].family)
            return caller | AS_PROGRAM;
        return origin == ORIGIN_PROGRAM ? caller : 0;
    }
}

OUT_OF_LINE static word dispatch_slowly(word *arguments, enum function_id id, uintptr_t caller)
{
    if (library_state == LIBRARY_ABSENT)
        start_adapter();
    if (other_collector)
        return other_collector->c(arguments, id, caller);
    struct target target = {library_function(id, caller & VIA_PMPI), arguments, id, false};
    unsigned mode = mode_of(id);
    struct thread *thread = mode ? recording_thread() : NULL;
    caller = thread ? find_program_caller(thread, id, caller) : 0;
    return caller ? record_slowly(thread, target, caller, mode) : pass_on(target);
}

word dispatch_c(word *arguments, enum function_id id, uintptr_t caller)
{
    struct thread *thread = current_thread;
    unsigned mode = filter_modes[id];
    if (unlikely(id == FN_Type_free))
        datatypes_forget();
    const struct cached_site *site =
        likely(mode && !thread->attention) ? known_site(thread, id, caller) : NULL;
    if (unlikely(!site))
        return dispatch_slowly(arguments, id, caller);
    struct target target = {library_function(id, caller & VIA_PMPI), arguments, id, false};
    return record(thread, target, caller, site, mode);
}

static word do_nothing(void)
{
    return 0;
}

/* The binding converts the arguments and makes the C call, which is recorded with our caller's site. */
static word go_through_binding(struct thread *thread, struct target target, uintptr_t caller, unsigned mode)
{
    enum thread_state state = thread->state;
    struct binding outer = binding;
    binding = (struct binding){target.id, caller, false};
    thread->state = THREAD_BUSY;
    if (state == THREAD_INSIDE)
        nesting_open_call(thread);
    thread->state = THREAD_BINDING;
    word result = pass_on(target);
    bool reached = binding.reached;
    binding = outer;
    thread->state = state;
    target.real = (any_function)do_nothing;
    if (!reached && mode & MODE_TIMED)
        record_slowly(thread, target, caller, mode);
    return result;
}

word dispatch_fortran(word *arguments, enum function_id id, uintptr_t caller, int variant, const char *symbol)
{
    static _Atomic any_function reals[FORTRAN_VARIANTS][FUNCTION_COUNT];
    if (unlikely(library_state == LIBRARY_ABSENT))
        start_adapter();
    if (unlikely(other_collector))
        return other_collector->fortran(arguments, id, caller, variant, symbol);
    struct target target = {reals[variant][id], arguments, id, true};
    if (unlikely(!target.real))
        reals[variant][id] = target.real = library_find(symbol);
    if (unlikely(!target.real)) {
        warn("the program calls %s, which no loaded library defines", symbol);
        return 0;
    }
    struct thread *thread = recording_thread();
    unsigned mode = mode_of(id);
    if (!thread || (mode && site_origin(caller_site(thread, id, caller)) != ORIGIN_PROGRAM))
        return pass_on(target);
    /* Some routines, such as those for attributes, never make the C call. */
    if (mode && !functions[id].family)
        return record_slowly(thread, target, caller, mode);
    return go_through_binding(thread, target, caller, mode);
}
