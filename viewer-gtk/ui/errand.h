/* Work of one kind, off the UI thread, where only the newest request matters. One runs at a time, always on
 * the same thread, and a request that is still waiting is replaced by the next. */
#pragma once

#include <gio/gio.h>
#include <stdbool.h>

struct errand_kind {
    void (*work)(void *request, GCancellable *cancel); /* on the errand's thread */
    void (*finish)(void *request);                     /* on the UI thread, unless it was cancelled */
    GDestroyNotify free;
    bool interrupts; /* a new request cancels the running one */
};

struct errand *errand_new(const struct errand_kind *kind);

/* Takes over the request. */
void errand_start(struct errand *errand, void *request);
void errand_cancel(struct errand *errand);

/* Cancels all errands and waits for their threads, once the main loop has ended. */
void errands_stop(void);
