#include "collect/core/counters.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "collect/core/settings.h"
#include "collect/core/warn.h"

#ifdef PAPI_LIBRARY
#include <papi.h>

// clang-format off
#define PAPI_FUNCTIONS(F) F(library_init) F(thread_init) F(create_eventset) F(add_named_event) F(start) F(read) \
    F(stop) F(cleanup_eventset) F(destroy_eventset) F(unregister_thread) F(strerror)
#define DECLARE(name) __typeof__(PAPI_##name) *name;
static struct { PAPI_FUNCTIONS(DECLARE) } papi;
// clang-format on

static char names[TRACE_MAX_COUNTERS][PAPI_MAX_STR_LEN];
static int counter_count;
static uint64_t cost;

struct thread_counters {
    int set; /* PAPI_NULL if this thread cannot count */
    long long last[TRACE_MAX_COUNTERS];
};

static unsigned long thread_identity(void)
{
    return (unsigned long)pthread_self();
}

static const char *load_papi(void)
{
    void *library = dlopen(PAPI_LIBRARY, RTLD_NOW | RTLD_LOCAL);
#define LOAD(name) \
    if (!library || !(papi.name = (__typeof__(papi.name))dlsym(library, "PAPI_" #name))) \
        return dlerror();
    PAPI_FUNCTIONS(LOAD)
    int result = papi.library_init(PAPI_VER_CURRENT);
    if (result != PAPI_VER_CURRENT)
        return result < 0 ? papi.strerror(result) : "another version of PAPI is installed";
    papi.thread_init(thread_identity);
    return NULL;
}

static void close_set(int *set)
{
    long long values[TRACE_MAX_COUNTERS];
    papi.stop(*set, values);
    papi.cleanup_eventset(*set);
    papi.destroy_eventset(set);
    *set = PAPI_NULL;
}

/* Starts the first `count` counters on this thread. */
static int open_set(int *set, int count)
{
    *set = PAPI_NULL;
    int result = papi.create_eventset(set);
    for (int i = 0; result == PAPI_OK && i < count; i++)
        result = papi.add_named_event(*set, names[i]);
    if (result == PAPI_OK)
        result = papi.start(*set);
    if (result != PAPI_OK)
        close_set(set);
    return result;
}

static void try_counter(const char *name, size_t length)
{
    if (counter_count == TRACE_MAX_COUNTERS) {
        warn("the counter %.*s is skipped: there are %d already", (int)length, name, TRACE_MAX_COUNTERS);
        return;
    }
    snprintf(names[counter_count], sizeof *names, "%.*s", (int)length, name);
    for (int i = 0; i < counter_count; i++)
        if (strcasecmp(names[i], names[counter_count]) == 0)
            return;
    int set, result = open_set(&set, counter_count + 1);
    if (result != PAPI_OK) {
        warn("the counter %s is unavailable, and skipped: %s", names[counter_count], papi.strerror(result));
        return;
    }
    long long values[TRACE_MAX_COUNTERS];
    papi.read(set, values);
    uint64_t start = clock_now();
    papi.read(set, values);
    papi.read(set, values);
    cost = (clock_now() - start) * 1000000 / (clock_ticks_per_microsecond | 1);
    close_set(&set);
    store_setting(SETTING_COUNTER, names[counter_count++]);
}

void counters_start(void)
{
    const char *list = settings[SET_COUNTERS].text, *problem = *list ? load_papi() : NULL;
    if (problem)
        warn("the counters %s are skipped: %s", list, problem);
    for (size_t length = 0; !problem && (length = list_next(&list, length));)
        try_counter(list, length);
}

bool counters_are_on(void)
{
    return counter_count > 0;
}

uint64_t counters_cost(void)
{
    return cost;
}

/* Reads into `values`, and gives the change since this thread's last reading. */
static bool read_counters(struct thread *thread, long long *values, long long *changes)
{
    int saved = errno;
    struct thread_counters *counters = thread->counters;
    if (!counters && (counters = thread->counters = calloc(1, sizeof *counters))) {
        int result = open_set(&counters->set, counter_count);
        if (result != PAPI_OK)
            warn("a thread has no counters: %s", papi.strerror(result));
    }
    bool good = counters && counters->set != PAPI_NULL && papi.read(counters->set, values) == PAPI_OK;
    for (int i = 0; i < counter_count; i++) {
        changes[i] = good ? values[i] - counters->last[i] : 0;
        if (good)
            counters->last[i] = values[i];
        else
            values[i] = 0;
    }
    errno = saved;
    return good;
}

void counters_enter(struct call *call)
{
    read_counters(call->thread, call->counters, call->counters_before);
}

void counters_record(struct call *call)
{
    long long values[TRACE_MAX_COUNTERS], changes[TRACE_MAX_COUNTERS];
    if (!read_counters(call->thread, values, changes))
        return;
    for (int i = 0; i < counter_count; i++) {
        struct trace_signature part = signature_of(KIND_COUNTER, call->signature.site, RECORD_PART);
        part.tag = i;
        recorder_append(call->thread, &part, (uint64_t)call->counters_before[i],
                        (uint64_t)(values[i] - call->counters[i]));
    }
}

void counters_end_thread(struct thread *thread)
{
    if (thread->counters && thread->counters->set != PAPI_NULL) {
        close_set(&thread->counters->set);
        papi.unregister_thread();
    }
    free(thread->counters);
}

#else

void counters_start(void)
{
    if (settings[SET_COUNTERS].given)
        warn("the counters %s are skipped: PEAT was built without PAPI", settings[SET_COUNTERS].text);
}

bool counters_are_on(void)
{
    return false;
}

uint64_t counters_cost(void)
{
    return 0;
}

void counters_enter(struct call *call)
{
    (void)call;
}

void counters_record(struct call *call)
{
    (void)call;
}

void counters_end_thread(struct thread *thread)
{
    (void)thread;
}

#endif
