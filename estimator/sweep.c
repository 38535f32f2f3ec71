#include "estimator/sweep.h"

#include <math.h>

#include "analyses/support/text.h"
#include "estimator/timing/retime.h"

#define MOST_LATENCY 1e12 /* ns */
#define PRECISION 0.001
#define MOST_PROBES 160

struct probe {
    double latency, time;
};

struct search {
    struct model *model;
    struct network network;
    struct probe probes[MOST_PROBES]; /* the first has no added latency */
    int count;
};

static bool probe(struct search *search, double latency, GError **error)
{
    struct network network = search->network;
    int64_t time;
    network.added_latency += latency;
    if (!retime_play(search->model, &network, &time, error))
        return false;
    search->probes[search->count++] = (struct probe){latency, (double)time};
    return true;
}

static void print_row(const char *setting, double time, double base)
{
    if (process_self == 0)
        printf("%14s %14.9f %+9.2f%%\n", setting, time / 1e9, 100 * (time / MAX(base, 1) - 1));
}

/* The nearest probes on each side of a run time. Without one above, its latency is infinite. */
static void bracket(const struct search *search, double time, struct probe *below, struct probe *above)
{
    *below = search->probes[0];
    *above = (struct probe){INFINITY, INFINITY};
    for (const struct probe *probe = search->probes; probe < search->probes + search->count; probe++)
        if (probe->time <= time ? probe->latency > below->latency : probe->latency < above->latency)
            *(probe->time <= time ? below : above) = *probe;
}

/* The run time is piecewise linear in the latency, so interpolation is exact once the bracket is on one
 * piece. Every other step halves the bracket, for a bend just before the answer. Infinite if there is none.
 */
static bool find_tolerance(struct search *search, double share, double *latency, GError **error)
{
    double base = search->probes[0].time, time = base * (1 + share);
    for (int step = 0;; step++) {
        struct probe below, above;
        bracket(search, time, &below, &above);
        double width = above.latency - below.latency;
        *latency =
            isinf(width) ? INFINITY : below.latency + width * (time - below.time) / (above.time - below.time);
        if (isinf(width) ? below.latency >= MOST_LATENCY
                         : width <= MAX(1, PRECISION * *latency) ||
                               MIN(time - below.time, above.time - time) <= PRECISION * share * base)
            return true;
        if (search->count == MOST_PROBES)
            return true;
        double next = isinf(width) ? 100 * below.latency : step % 2 ? below.latency + width / 2 : *latency;
        if (!probe(search, CLAMP(round(next), below.latency + 1, above.latency - 1), error))
            return false;
    }
}

static bool sweep_latency(struct search *search, bool prints_table, GError **error)
{
    static const double latencies[] = {1e2, 1e3, 2e3, 5e3, 1e4, 2e4, 5e4, 1e5, 1e6};
    static const double shares[] = {0.01, 0.05, 0.10};
    double base = search->probes[0].time;
    if (prints_table)
        print_row("0", base, base);
    for (size_t i = 0; i < G_N_ELEMENTS(latencies); i += prints_table ? 1 : 4) {
        if (!probe(search, latencies[i], error))
            return false;
        if (prints_table)
            print_row(text_duration(latencies[i]).text, search->probes[search->count - 1].time, base);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(shares); i++) {
        double latency;
        if (!find_tolerance(search, shares[i], &latency, error))
            return false;
        if (process_self == 0)
            printf("%sThe added latency that costs %.0f%%: %s\n", i ? "" : "\n", 100 * shares[i],
                   isinf(latency) ? "none, since no rank waits for a message" : text_duration(latency).text);
    }
    return true;
}

static bool sweep_bandwidth(const struct search *search, GError **error)
{
    for (int power = -4; power <= 4; power++) {
        struct network network = search->network;
        int64_t time = (int64_t)search->probes[0].time;
        network.bandwidth_factor *= ldexp(1, power);
        if (power && !retime_play(search->model, &network, &time, error))
            return false;
        print_row(text_format(power < 0 ? "1/%d x" : "%d x", 1 << ABS(power)).text, (double)time,
                  search->probes[0].time);
    }
    return true;
}

bool sweep_print(struct model *model, const struct network *network, enum sweep sweep, GError **error)
{
    struct search search = {.model = model, .network = *network};
    if (!probe(&search, 0, error))
        return false;
    if (process_self == 0)
        printf("\n%14s %14s %10s\n", sweep == SWEEP_LATENCY ? "added latency" : "bandwidth", "run time (s)",
               "change");
    return (sweep == SWEEP_LATENCY || sweep_bandwidth(&search, error)) &&
           sweep_latency(&search, sweep == SWEEP_LATENCY, error);
}
