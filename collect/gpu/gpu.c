#include "collect/gpu/gpu.h"

#include <stdio.h>
#include <stdlib.h>

#define RATE_PERIOD_NS 1e7
#define JITTER_NS 2000.0 /* an overlap below this is the clock's doing, and takes no second lane */

pthread_mutex_t gpu_lock = PTHREAD_MUTEX_INITIALIZER;
static struct lanes *all_lanes;

static const char *finish(void)
{
    if (opencl_collect)
        opencl_collect();
    if (level_zero_collect)
        level_zero_collect();
    return "it made no call to " GPU_APIS " between MPI_Init and MPI_Finalize, or it takes those functions "
           "from the library with dlsym";
}

EXPORTED struct layer tractor_layer_gpu = {finish, NULL};

static void lock(void)
{
    pthread_mutex_lock(&gpu_lock);
}

static void unlock(void)
{
    pthread_mutex_unlock(&gpu_lock);
}

__attribute__((constructor)) static void keep_lock_through_fork(void)
{
    pthread_atfork(lock, unlock, unlock);
}

uint64_t device_clock_ticks(const struct device_clock *clock, uint64_t time)
{
    return clock->ticks + (uint64_t)(int64_t)((double)(int64_t)(time - clock->device) * clock->rate);
}

void device_clock_observe(struct device_clock *clock, uint64_t time, uint64_t earliest, uint64_t latest)
{
    uint64_t ticks = clock->known ? device_clock_ticks(clock, time) : earliest;
    if (!clock->known || (double)(int64_t)(latest - clock->rate_ticks) > RATE_PERIOD_NS * clock->rate) {
        clock->rate = LAYER.host->ticks_per_nanosecond();
        clock->rate_ticks = latest;
    }
    clock->known = true;
    clock->device = time;
    clock->ticks = ticks < earliest ? earliest : ticks > latest ? latest : ticks;
}

struct lanes *lanes_take(const char *api, const void *device, const char *device_name)
{
    static unsigned count;
    struct lanes *lanes = all_lanes;
    while (lanes && (lanes->taken || lanes->device != device))
        lanes = lanes->next;
    if (!lanes && (lanes = calloc(1, sizeof *lanes))) {
        snprintf(lanes->name, sizeof lanes->name, "%s queue %u (%s)", api, count++, device_name);
        lanes->device = device;
        lanes->next = all_lanes;
        all_lanes = lanes;
    }
    if (lanes)
        lanes->taken = true;
    return lanes;
}

void lanes_give_back(struct lanes *lanes)
{
    if (lanes)
        lanes->taken = false;
}

void lanes_put(struct lanes *lanes, uint32_t site, uint64_t start, uint64_t end, int64_t bytes)
{
    int lane = 0;
    while (lane < MAX_LANES - 1 && start < lanes->ends[lane] &&
           (double)(lanes->ends[lane] - start) > JITTER_NS * LAYER.host->ticks_per_nanosecond())
        lane++;
    if (!lanes->threads[lane] && !(lanes->threads[lane] = LAYER.host->new_lane(lanes->name, start)))
        return;
    LAYER.host->put(lanes->threads[lane], site, start, end, bytes);
    lanes->ends[lane] = end > lanes->ends[lane] ? end : lanes->ends[lane];
}
