#include "collect/openmp/ompt.h"

#include <dlfcn.h>
#include <omp-tools.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "collect/core/attributes.h"

#pragma GCC diagnostic ignored "-Wunused-parameter" /* the callbacks' parameters are OMPT's */

#define EXPLICIT_TASK ((uint64_t)1 << 63) /* in a task's data, beside the address that created it */

/* LLVM's runtime tells a worker that a region has ended only when the next begins. So the primary thread
 * gives the real time to each member. */
struct team {
    uintptr_t code;
    unsigned capacity;
    struct team_thread *_Atomic *members;
    struct team *inner, *outer;
};

static THREAD_LOCAL struct team_thread *own_thread;
static struct team_thread *_Atomic all_threads;
static _Atomic uint32_t thread_count;
static _Atomic bool started, stopped;

OUT_OF_LINE static struct team_thread *attach(void)
{
    struct team_thread *thread = all_threads;
    while (thread && !(thread->vacant && atomic_exchange(&thread->vacant, false)))
        thread = thread->next;
    if (!thread && (thread = aligned_alloc(_Alignof(struct team_thread), sizeof *thread))) {
        *thread = (struct team_thread){.number = thread_count++, .next = all_threads};
        while (!atomic_compare_exchange_weak(&all_threads, &thread->next, thread))
            ;
    }
    return own_thread = thread;
}

ALWAYS_INLINE struct team_thread *this_thread(void)
{
    return unlikely(stopped) ? NULL : likely(own_thread) ? own_thread : attach();
}

ALWAYS_INLINE struct frame *top(struct team_thread *thread)
{
    static struct frame none = {.construct = OPENMP_COUNT};
    return thread->depth ? &thread->frames[thread->depth - 1] : &none;
}

/* A construct that the runtime gives no address is charged to the one around it. */
ALWAYS_INLINE void begin(struct team_thread *thread, enum construct construct, uintptr_t code,
                         const void *task, uint64_t time)
{
    if (unlikely(thread->depth == MAX_FRAMES)) {
        thread->hidden++;
        return;
    }
    struct frame *frame = &thread->frames[thread->depth];
    *frame = (struct frame){construct, code ? code : top(thread)->code, task, time, 0};
    thread->depth++;
    sink_begin(thread, frame);
}

ALWAYS_INLINE void end_top(struct team_thread *thread, uint64_t time, bool own)
{
    struct frame *frame = top(thread);
    sink_end(thread, frame, time > frame->start ? time : frame->start, own);
    thread->depth--;
}

/* Programs built by GCC report no end of a single construct, so whatever cannot be inside one ends it. */
ALWAYS_INLINE void end_work_sharing(struct team_thread *thread, uint64_t time)
{
    enum construct open = top(thread)->construct;
    if (open >= OPENMP_LOOP && open <= OPENMP_SINGLE && !thread->hidden)
        end_top(thread, time, true);
}

/* Ends the innermost such construct of the current task, with all inside it. */
ALWAYS_INLINE void end(struct team_thread *thread, enum construct construct, uint64_t time, bool own)
{
    if (unlikely(thread->hidden)) {
        thread->hidden--;
        return;
    }
    uint32_t depth = thread->depth;
    while (depth && thread->frames[depth - 1].construct != construct &&
           (construct == OPENMP_PARALLEL || !thread->frames[depth - 1].task))
        depth--;
    if (depth && thread->frames[depth - 1].construct == construct)
        while (thread->depth >= depth)
            end_top(thread, time, own);
}

ALWAYS_INLINE void change(struct team_thread *thread, enum construct construct,
                          ompt_scope_endpoint_t endpoint, const void *code, bool follows_work)
{
    uint64_t time = sink_now();
    if (endpoint == ompt_scope_begin && follows_work)
        end_work_sharing(thread, time);
    if (endpoint == ompt_scope_begin)
        begin(thread, construct, (uintptr_t)code, NULL, time);
    else
        end(thread, construct, time, true);
}

/* True if the thread's region was over already, and has now been ended. */
ALWAYS_INLINE bool end_late(struct team_thread *thread, bool own)
{
    uint64_t time = atomic_load_explicit(&thread->team_end, memory_order_acquire);
    if (likely(time == thread->team_end_taken))
        return false;
    if (atomic_exchange(&thread->team_end_taken, time) != time)
        end(thread, OPENMP_PARALLEL, time, own);
    return true;
}

static void on_parallel_begin(ompt_data_t *task, const ompt_frame_t *frame, ompt_data_t *parallel,
                              unsigned requested, int flags, const void *code)
{
    struct team_thread *thread = this_thread();
    parallel->ptr = NULL;
    if (!thread)
        return;
    struct team **place = thread->next_team ? &thread->next_team->inner : &thread->teams;
    if (!*place && !(*place = calloc(1, sizeof **place)))
        return;
    struct team *team = *place;
    if (requested > team->capacity) {
        free((void *)team->members);
        team->members = calloc(requested, sizeof *team->members);
        team->capacity = team->members ? requested : 0;
    }
    if (team->code != (uintptr_t)code || team->outer != thread->next_team) {
        team->code = (uintptr_t)code;
        team->outer = thread->next_team;
    }
    parallel->ptr = thread->next_team = team;
}

static void on_parallel_end(ompt_data_t *parallel, ompt_data_t *task, int flags, const void *code)
{
    if (own_thread && own_thread->next_team)
        own_thread->next_team = own_thread->next_team->outer;
}

static void end_region(struct team_thread *thread, const ompt_data_t *task, unsigned index)
{
    uint64_t time = sink_now();
    end(thread, OPENMP_PARALLEL, time, true);
    const struct team *team = index == 0 ? thread->next_team : NULL;
    for (unsigned i = 1; team && i < task->value && i < team->capacity; i++)
        if (team->members[i])
            atomic_store_explicit(&team->members[i]->team_end, time, memory_order_release);
}

static void on_implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t *parallel, ompt_data_t *task,
                             unsigned team_size, unsigned index, int flags)
{
    struct team_thread *thread = flags & ompt_task_initial ? NULL : this_thread();
    if (!thread)
        return;
    if (endpoint == ompt_scope_begin) {
        struct team *team = parallel->ptr;
        if (team && index < team->capacity && team->members[index] != thread)
            team->members[index] = thread;
        if (unlikely(thread->team_end != thread->team_end_taken))
            thread->team_end_taken = thread->team_end; /* from a runtime whose workers leave on time */
        if (index == 0)
            task->value = team_size;
        thread->parallel = parallel;
        begin(thread, OPENMP_PARALLEL, team ? team->code : 0, task, sink_now());
    } else if (!end_late(thread, true) && thread->depth) {
        end_region(thread, task, index);
    }
}

static void on_work(ompt_work_t kind, ompt_scope_endpoint_t endpoint, ompt_data_t *parallel,
                    ompt_data_t *task, uint64_t count, const void *code)
{
    struct team_thread *thread = kind == ompt_work_single_other ? NULL : this_thread();
    enum construct construct = kind == ompt_work_sections          ? OPENMP_SECTIONS
                               : kind == ompt_work_single_executor ? OPENMP_SINGLE
                               : kind == ompt_work_workshare       ? OPENMP_WORKSHARE
                               : kind == ompt_work_distribute      ? OPENMP_DISTRIBUTE
                               : kind == ompt_work_taskloop        ? OPENMP_TASKLOOP
                                                                   : OPENMP_LOOP;
    if (thread)
        change(thread, construct, endpoint, code, construct != OPENMP_TASKLOOP);
}

static void on_masked(ompt_scope_endpoint_t endpoint, ompt_data_t *parallel, ompt_data_t *task,
                      const void *code)
{
    struct team_thread *thread = this_thread();
    if (thread)
        change(thread, OPENMP_MASKED, endpoint, code, false);
}

static void on_wait(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint, ompt_data_t *parallel,
                    ompt_data_t *task, const void *code)
{
    struct team_thread *thread = this_thread();
    enum construct construct = kind == ompt_sync_region_taskwait           ? OPENMP_TASKWAIT
                               : kind == ompt_sync_region_taskgroup        ? OPENMP_TASKGROUP
                               : kind == ompt_sync_region_barrier_explicit ? OPENMP_BARRIER
                                                                           : OPENMP_IMPLICIT_BARRIER;
    if (thread && endpoint == ompt_scope_end)
        __builtin_prefetch(thread->parallel); /* the next region's, most likely: two misses then cost one */
    if (thread && (endpoint == ompt_scope_begin || !end_late(thread, true)))
        change(thread, construct, endpoint, code, construct <= OPENMP_IMPLICIT_BARRIER);
}

static void on_task_create(ompt_data_t *parent, const ompt_frame_t *frame, ompt_data_t *task, int flags,
                           int has_dependences, const void *code)
{
    task->value = flags & ompt_task_explicit ? (uintptr_t)code | EXPLICIT_TASK : 0;
}

/* An untied task that is suspended hands the thread back to the task below it. */
static void on_task_schedule(ompt_data_t *prior, ompt_task_status_t status, ompt_data_t *next)
{
    struct team_thread *thread = this_thread();
    if (!thread || !next || !prior)
        return;
    uint32_t depth = thread->depth;
    bool starts = (status == ompt_task_switch || status == ompt_task_yield) && next->value & EXPLICIT_TASK;
    for (int tasks = 0; starts && depth && tasks < 2; depth--) {
        tasks += thread->frames[depth - 1].task != NULL;
        starts = thread->frames[depth - 1].task != next;
    }
    if (starts)
        begin(thread, OPENMP_TASK, next->value & ~EXPLICIT_TASK, next, sink_now());
    else if (prior->value & EXPLICIT_TASK)
        end(thread, OPENMP_TASK, sink_now(), true);
}

/* A test of a lock that fails has no end, so a wait is handed over whole. */
static void on_mutex_acquire(ompt_mutex_t kind, unsigned hint, unsigned implementation, ompt_wait_id_t lock,
                             const void *code)
{
    struct team_thread *thread = this_thread();
    if (thread) {
        thread->lock_code = (uintptr_t)code;
        thread->lock_start = sink_now();
    }
}

static void on_mutex_acquired(ompt_mutex_t kind, ompt_wait_id_t lock, const void *code)
{
    struct team_thread *thread = this_thread();
    if (!thread)
        return;
    uint64_t time = sink_now();
    enum construct construct = kind == ompt_mutex_critical  ? OPENMP_CRITICAL
                               : kind == ompt_mutex_atomic  ? OPENMP_ATOMIC
                               : kind == ompt_mutex_ordered ? OPENMP_ORDERED
                                                            : OPENMP_LOCK;
    begin(thread, construct, thread->lock_code, NULL, thread->lock_start);
    end(thread, construct, time, true);
}

static void on_thread_end(ompt_data_t *data)
{
    struct team_thread *thread = stopped ? NULL : own_thread;
    if (!thread)
        return;
    end_late(thread, true);
    while (thread->depth)
        end_top(thread, sink_now(), true);
    thread->next_team = NULL;
    own_thread = NULL;
    thread->vacant = true;
}

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *tool)
{
    ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
    set(ompt_callback_parallel_begin, (ompt_callback_t)on_parallel_begin);
    set(ompt_callback_parallel_end, (ompt_callback_t)on_parallel_end);
    set(ompt_callback_implicit_task, (ompt_callback_t)on_implicit_task);
    set(ompt_callback_work, (ompt_callback_t)on_work);
    set(ompt_callback_masked, (ompt_callback_t)on_masked);
    set(ompt_callback_sync_region_wait, (ompt_callback_t)on_wait);
    set(ompt_callback_task_create, (ompt_callback_t)on_task_create);
    set(ompt_callback_task_schedule, (ompt_callback_t)on_task_schedule);
    set(ompt_callback_mutex_acquire, (ompt_callback_t)on_mutex_acquire);
    set(ompt_callback_mutex_acquired, (ompt_callback_t)on_mutex_acquired);
    set(ompt_callback_thread_end, (ompt_callback_t)on_thread_end);
    started = true;
    return 1;
}

static void finalize(ompt_data_t *tool)
{
    sink_finalize();
}

/* With OMP_PROC_BIND, GCC's runtime pins the first thread as it loads, and LLVM's, which stands in for it,
 * would take that one place for the whole machine. */
static void undo_gcc_binding(void)
{
    void *gomp = dlopen("libgomp.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (!gomp)
        return;
    int (*places)(void) = (int (*)(void))dlsym(gomp, "omp_get_num_places");
    int (*size)(int) = (int (*)(int))dlsym(gomp, "omp_get_place_num_procs");
    void (*list)(int, int *) = (void (*)(int, int *))dlsym(gomp, "omp_get_place_proc_ids");
    cpu_set_t all;
    CPU_ZERO(&all);
    /* If that name leads to LLVM's runtime, which is starting, it must not be called. */
    for (int place = 0; !dlsym(gomp, "__kmpc_fork_call") && places && size && list && place < places();
         place++) {
        int cores[CPU_SETSIZE], count = size(place) <= CPU_SETSIZE ? size(place) : 0;
        if (count)
            list(place, cores);
        for (int i = 0; i < count; i++)
            CPU_SET(cores[i], &all);
    }
    if (CPU_COUNT(&all))
        sched_setaffinity(0, sizeof all, &all);
    dlclose(gomp);
    dlerror();
}

static void stop(void)
{
    stopped = true;
}

EXPORTED ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime)
{
    static ompt_start_tool_result_t tool = {initialize, finalize, {0}};
    undo_gcc_binding();
    pthread_atfork(NULL, NULL, stop);
    return &tool;
}

struct team_thread *team_threads_finish(void)
{
    if (atomic_exchange(&stopped, true))
        return NULL;
    for (struct team_thread *thread = all_threads; thread; thread = thread->next)
        end_late(thread, false);
    return all_threads;
}

bool runtime_has_started(void)
{
    return started;
}

bool runtime_is_gcc(void)
{
    return dlsym(RTLD_DEFAULT, "GOMP_parallel") && !dlsym(RTLD_DEFAULT, "__kmpc_fork_call");
}
