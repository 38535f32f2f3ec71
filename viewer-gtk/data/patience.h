/* How long a reader may spend on detail that it could do without. */
#pragma once

#include <gio/gio.h>
#include <stdbool.h>
#include <stdint.h>

struct patience {
    int64_t deadline;     /* on GLib's monotonic clock; 0 for none */
    GCancellable *cancel; /* or NULL */
};

#define ENDLESS_PATIENCE ((struct patience){0, NULL})

static inline bool patience_is_spent(struct patience patience)
{
    return (patience.deadline && g_get_monotonic_time() >= patience.deadline) ||
           g_cancellable_is_cancelled(patience.cancel);
}
