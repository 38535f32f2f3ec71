#include "collect/mpi/filter.h"

#include <ctype.h>
#include <fnmatch.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "collect/core/counters.h"
#include "collect/core/layer.h"
#include "collect/core/regions.h"
#include "collect/core/settings.h"
#include "collect/core/stacks.h"
#include "collect/core/warn.h"
#include "collect/mpi/library.h"

#define DEFAULT_STACK_DEPTH 8

enum phase { PHASE_STOPPED, PHASE_RECORDING, PHASE_GATED, PHASE_PAST_LIMIT, PHASE_COUNT };

static uint8_t modes[PHASE_COUNT][FUNCTION_COUNT];
const uint8_t *_Atomic filter_modes = modes[PHASE_STOPPED];
int filter_stack_depth;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static enum phase phase;
static int64_t level_sum;
static _Atomic int64_t calls;

static const char *without_prefix(const char *name)
{
    return strncasecmp(name, "MPI_", 4) == 0 ? name + 4 : name;
}

static bool item_names(const char *item, enum function_id id)
{
    char *end;
    if (isdigit((unsigned char)*item))
        return strtol(item, &end, 10) == id && !*end;
    const char *name = function_names[id].name, *base = function_names[functions[id].base].name;
    return strcasecmp(item, function_names[id].group) == 0 || fnmatch(item, name, FNM_CASEFOLD) == 0 ||
           fnmatch(without_prefix(item), without_prefix(name), FNM_CASEFOLD) == 0 ||
           fnmatch(without_prefix(item), without_prefix(base), FNM_CASEFOLD) == 0;
}

static const char *nearest_name(const char *item)
{
    const char *nearest = "";
    size_t least = SIZE_MAX;
    item = without_prefix(item);
    for (int id = 0; id < FUNCTION_COUNT; id++) {
        const char *candidates[] = {function_names[id].name, function_names[id].group};
        for (int i = 0; i < 2; i++) {
            size_t distance = name_distance(item, strlen(item), without_prefix(candidates[i]));
            if (distance < least) {
                least = distance;
                nearest = candidates[i];
            }
        }
    }
    return nearest;
}

struct function_set {
    bool any, has[FUNCTION_COUNT];
};

static struct function_set read_set(enum setting setting)
{
    struct function_set set = {0};
    const char *list = settings[setting].text;
    for (size_t length = 0; (length = list_next(&list, length));) {
        char item[128];
        bool known = false;
        snprintf(item, sizeof item, "%.*s", (int)length, list);
        for (int id = 0; id < FUNCTION_COUNT; id++)
            if (item_names(item, id))
                known = set.any = set.has[id] = true;
        const char *name = setting_descriptions[setting].name;
        if (!known && isdigit((unsigned char)*item))
            warn(SETTING_PREFIX "%s: '%s' is ignored: ids run from 0 to %d", name, item, FUNCTION_COUNT - 1);
        else if (!known)
            warn(SETTING_PREFIX "%s: '%s' is ignored: it names no function; the nearest is %s", name, item,
                 nearest_name(item));
    }
    return set;
}

/* An include list is all that is chosen, whatever the exclude list says. */
static struct function_set choose(enum setting include, enum setting exclude, unsigned unless_named)
{
    struct function_set chosen = read_set(include), excluded = read_set(exclude);
    for (int id = 0; !chosen.any && id < FUNCTION_COUNT; id++)
        chosen.has[id] = !excluded.has[id] && !(functions[id].options & unless_named);
    return chosen;
}

static void set_phase(enum phase next)
{
    phase = next;
    filter_modes = modes[next];
    regions_are_recorded = next == PHASE_RECORDING;
    transfers_are_recorded = next == PHASE_RECORDING || next == PHASE_GATED;
}

void filter_start(void)
{
    struct function_set recorded = choose(SET_INCLUDE_EVENTS, SET_EXCLUDE_EVENTS, OPTION_QUIET);
    struct function_set stacked = choose(SET_INCLUDE_FULL_STACK_EVENTS, SET_EXCLUDE_FULL_STACK_EVENTS, 0);
    struct function_set ungated = read_set(SET_PCONTROL_FUNCS);
    filter_stack_depth = (int)settings[SET_RETURN_LEVELS].number;
    if (!filter_stack_depth && stacked.any)
        filter_stack_depth = DEFAULT_STACK_DEPTH;
    bool stacks = filter_stack_depth > 1 && stacks_start();
    for (int id = 0; id < FUNCTION_COUNT; id++) {
        const struct family *family = functions[id].family;
        bool always = functions[id].options & OPTION_ALWAYS;
        uint8_t on = MODE_TIMED | (stacks && stacked.has[id] ? MODE_STACK : 0) |
                     (counters_are_on() ? MODE_COUNTERS : 0) |
                     (settings[SET_CALLS_LIMIT].number && !always ? MODE_COUNTED : 0);
        uint8_t off = always ? on : family ? MODE_UNTIMED : MODE_OFF;
        modes[PHASE_RECORDING][id] = recorded.has[id] ? on : off;
        modes[PHASE_GATED][id] = recorded.has[id] && ungated.has[id] ? on : off;
        /* No later message is recorded, so matching needs only the ends of the requests that are open. */
        modes[PHASE_PAST_LIMIT][id] = always || (family && family->ends_requests) ? off : MODE_OFF;
    }
    set_phase(settings[SET_PCONTROL].number ? PHASE_GATED : PHASE_RECORDING);
}

void filter_stop(void)
{
    set_phase(PHASE_STOPPED);
}

/* Needs the lock. */
static void change_phase(struct call *call, enum phase next)
{
    if (next == phase || phase == PHASE_STOPPED || phase == PHASE_PAST_LIMIT)
        return;
    if (phase == PHASE_RECORDING || next == PHASE_RECORDING)
        recorder_mark(call->thread, next == PHASE_RECORDING ? KIND_GATE_ON : KIND_GATE_OFF,
                      call->signature.site);
    set_phase(next);
}

void filter_note_init(struct call *call)
{
    if (phase == PHASE_GATED)
        recorder_mark(call->thread, KIND_GATE_OFF, call->signature.site);
}

void filter_count_call(struct call *call)
{
    if (++calls != settings[SET_CALLS_LIMIT].number)
        return;
    pthread_mutex_lock(&lock);
    change_phase(call, PHASE_PAST_LIMIT);
    pthread_mutex_unlock(&lock);
}

bool filter_has_level(int level)
{
    const char *list = settings[SET_PC_LEVELS].text;
    for (size_t length = 0; (length = list_next(&list, length));) {
        long listed = strtol(list, NULL, 10);
        if (listed == level || listed == -(long)level)
            return true;
    }
    return level != 0 && !settings[SET_PC_LEVELS].given;
}

int64_t filter_add_level(struct call *call, int level)
{
    pthread_mutex_lock(&lock);
    int64_t sum = level_sum += level;
    if (settings[SET_PCONTROL].number)
        change_phase(call, sum > 0 ? PHASE_RECORDING : PHASE_GATED);
    pthread_mutex_unlock(&lock);
    return sum;
}
