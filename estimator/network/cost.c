#include "estimator/network/cost.h"

#include <math.h>

#include "analyses/parallel/exchange.h"

#define LONGEST_TERM 1e15 /* 11 days */

int64_t cost_round(double nanoseconds)
{
    if (!(nanoseconds < LONGEST_TERM))
        exchange_abort("one step of the estimate would take over 11 days; check the profile and the factors");
    return (int64_t)(nanoseconds + 0.5);
}

/* The first point at or above this size, or else the last. */
static const struct curve_point *point_above(const struct curve *curve, int64_t bytes)
{
    const struct curve_point *point = curve->points;
    while (point < curve->points + curve->count - 1 && point->bytes < bytes)
        point++;
    return point;
}

static double along(const struct curve_point *high, double low_value, double high_value, int64_t bytes)
{
    return low_value + (high_value - low_value) * (double)(bytes - high[-1].bytes) /
                           (double)(high->bytes - high[-1].bytes);
}

/* Linear between the points. Past the last, a time that `grows` goes on rising as it did. */
static double time_at(const struct curve *curve, int64_t bytes, bool grows)
{
    const struct curve_point *high = point_above(curve, bytes);
    if (high == curve->points)
        return curve->count ? high->value : 0;
    if (bytes > high->bytes && (!grows || high->value < high[-1].value))
        return high->value;
    return along(high, high[-1].value, high->value, bytes);
}

/* It is the time, and not the bandwidth, that is linear between the points. */
static double transfer_at(const struct curve *curve, int64_t bytes)
{
    const struct curve_point *high = point_above(curve, bytes);
    if (high == curve->points || bytes > high->bytes)
        return curve->count ? (double)bytes / high->value : 0;
    return along(high, (double)high[-1].bytes / high[-1].value, (double)high->bytes / high->value, bytes);
}

struct cost costs_compute(const struct costs *costs, enum link_kind kind, int64_t bytes)
{
    const struct profile *profile = costs->network.profile;
    const struct link *link = &profile->links[kind];
    double transfer = transfer_at(&link->bandwidth, bytes) / costs->network.bandwidth_factor;
    if (kind == LINK_BETWEEN)
        transfer = MAX(transfer, (double)bytes / costs->injection);
    int64_t receive = cost_round(time_at(&link->receive_overhead, bytes, true));
    return (struct cost){.bytes = bytes,
                         .latency = cost_round(time_at(&link->latency, bytes, false)),
                         .transfer = cost_round(transfer),
                         .send = cost_round(time_at(&link->send_overhead, bytes, true)),
                         .receive = receive,
                         .wake_up = MIN(cost_round(link->wake_up), receive),
                         .acknowledgement = cost_round(link->acknowledgement),
                         .request = cost_round(time_at(&link->send_overhead, 0, false)),
                         .handshake = cost_round(time_at(&link->latency, 0, false)),
                         .rendezvous = bytes > link->eager_limit,
                         .push = !link->pull && !costs->network.parallel_progress,
                         .pull = link->pull,
                         .uses_port = kind == LINK_BETWEEN || !profile->has_link[LINK_INSIDE]};
}

/* Unless the profile says otherwise, a node has one port. */
static double injection_of(const struct profile *profile)
{
    const struct curve *curve = &profile->links[LINK_BETWEEN].bandwidth;
    double peak = curve->count ? 0 : INFINITY;
    for (int i = 0; i < curve->count; i++)
        peak = MAX(peak, curve->points[i].value);
    return profile->injection_bandwidth > 0 ? profile->injection_bandwidth : peak;
}

void costs_init(struct costs *costs, const struct network *network)
{
    costs->network = *network;
    costs->added_latency = cost_round(network->added_latency);
    costs->call = cost_round(network->profile->call_overhead);
    costs->test = costs->call + cost_round(network->profile->test_overhead);
    costs->poll = costs->call + cost_round(network->profile->poll_overhead);
    costs->connection = cost_round(network->profile->connection_time);
    costs->always_eager = MIN(network->profile->links[LINK_INSIDE].eager_limit,
                              network->profile->links[LINK_BETWEEN].eager_limit);
    costs->injection = injection_of(network->profile) * network->bandwidth_factor;
    for (int link = 0; link < LINK_KINDS; link++)
        for (int i = 0; i < 1 << COST_CACHE_BITS; i++)
            costs->cache[link][i].bytes = -1;
}
