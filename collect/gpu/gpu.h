/* What the OpenCL and Level Zero adapters share: the layer, a device's clock, and the lanes of its queues. */
#pragma once

#include <pthread.h>

#include "collect/core/interpose.h"

#define LAYER tractor_layer_gpu
#define LAYER_KIND LAYER_GPU
#define CALLER RETURN_ADDRESS
#define MAX_LANES 8 /* of one queue; beyond that, commands that overlap are cut short */

extern struct layer tractor_layer_gpu;

/* Guards all that the adapters keep. It is never held during a call that waits for the device. */
extern pthread_mutex_t gpu_lock;

/* Each adapter's, if it was built: records the commands that have ended. */
void opencl_collect(void) __attribute__((weak));
void level_zero_collect(void) __attribute__((weak));

/* Ties a device's nanoseconds to ticks. */
struct device_clock {
    bool known;
    uint64_t device, ticks;
    double rate;
    uint64_t rate_ticks; /* when the rate was taken */
};

/* The device read `time` between these two ticks. The clock moves just enough to agree, so it follows drift.
 */
void device_clock_observe(struct device_clock *clock, uint64_t time, uint64_t earliest, uint64_t latest);
uint64_t device_clock_ticks(const struct device_clock *clock, uint64_t time);

/* A queue has one lane, and more if its commands overlap. */
struct lanes {
    char name[200];
    struct thread *threads[MAX_LANES];
    uint64_t ends[MAX_LANES];
    const void *device;
    bool taken;
    struct lanes *next;
};

/* Those of a queue that is gone are used again, so short-lived queues do not pile up. NULL without memory. */
struct lanes *lanes_take(const char *api, const void *device, const char *device_name);
void lanes_give_back(struct lanes *lanes);
void lanes_put(struct lanes *lanes, uint32_t site, uint64_t start, uint64_t end, int64_t bytes);
