#include "estimator/fit/fit.h"

#include <math.h>

#include "analyses/analyses.h"
#include "estimator/fit/samples.h"
#include "estimator/timing/retime.h"

#define NOMINAL "ib-edr"
#define SMALL_MESSAGE 1024 /* its time is nearly all latency */
#define LARGE_MESSAGE (64 << 10)
#define GOOD_ENOUGH 0.002
#define MOST_FACTOR 8
#define MOST_REFINEMENTS 12
#define MOST_STALLS INT64_C(30000000000) /* within what a profile can hold */
#define FEW_SAMPLES 16

/* A size class, solved for the terms of the model. */
struct point {
    int64_t bytes;
    double flight, send, receive;
};

static struct point solve_class(const struct size_class *class, bool rendezvous, double handshake,
                                double call)
{
    const struct sample *flight = 2 * class->held.count > class->flight.count ? &class->held
                                  : class->flight.count || class->late.count  ? &class->flight
                                                                              : &class->round;
    struct point point = {class->bytes / class->count, 0,
                          class->send.count ? sample_mean(&class->send) : call, call};
    point.flight =
        ((double)flight->time - (double)flight->handshakes * handshake) / (double)MAX(flight->count, 1);
    if (rendezvous)
        return point;
    if (class->late.count)
        point.receive = sample_mean(class->arrived.count ? &class->arrived : &class->late);
    /* A few receives that waited among many that did not were held up by something else. */
    if (flight->count >= MIN(FEW_SAMPLES, class->late.count / FEW_SAMPLES + 1))
        point.receive = MIN(point.receive, point.flight);
    else
        point.flight = MAX(point.receive, point.send);
    return point;
}

/* The least time of a well-attended class of small messages, if there is one. */
static double find_latency(const struct size_class *eager, double nominal, double call)
{
    int64_t most = 0;
    for (int i = 0; i < SIZE_CLASSES; i++)
        most = MAX(most, eager[i].count);
    double latency = INFINITY;
    for (int i = 0; i < SIZE_CLASSES; i++) {
        if (!eager[i].count || eager[i].count < most / 100)
            continue;
        struct point point = solve_class(&eager[i], false, 0, call);
        latency =
            MIN(latency, point.bytes <= SMALL_MESSAGE ? point.flight
                                                      : MIN(point.flight, MAX(nominal, point.flight / 2)));
    }
    return isinf(latency) ? nominal : MAX(latency, 0);
}

/* For a class in which no call only sends. */
static double nearest_send(const struct size_class *eager, int index, double call)
{
    for (int distance = 1; distance < SIZE_CLASSES; distance++)
        for (int i = index - distance; i <= index + distance; i += 2 * distance)
            if (i >= 0 && i < SIZE_CLASSES && eager[i].send.count)
                return sample_mean(&eager[i].send);
    return call;
}

/* The sizes of a busy class would be interpolated towards a few samples beside it. */
static bool is_overshadowed(const struct size_class *classes, int index)
{
    int64_t beside =
        MAX(index ? classes[index - 1].count : 0, index + 1 < SIZE_CLASSES ? classes[index + 1].count : 0);
    return classes[index].count < beside / 100;
}

static void add_point(struct link *link, struct point point)
{
    const struct curve *sizes = &link->send_overhead;
    if (sizes->count && point.bytes <= sizes->points[sizes->count - 1].bytes)
        return;
    curve_add(&link->send_overhead, point.bytes, point.send);
    curve_add(&link->receive_overhead, point.bytes, point.receive);
    if (point.bytes > 0)
        curve_add(&link->bandwidth, point.bytes,
                  (double)point.bytes / MAX(point.flight - link->latency.points[0].value, 0.25));
}

/* Noise between the last two classes must not set the slope for all larger sizes. */
static void add_tail(struct link *link, struct point last, double nominal_bandwidth)
{
    double factor = 4, more = (double)(1 << 20) / nominal_bandwidth;
    if (last.bytes >= LARGE_MESSAGE)
        add_point(link, (struct point){4 * last.bytes, factor * last.flight, factor * last.send,
                                       factor * last.receive});
    else
        add_point(link, (struct point){1 << 20, last.flight + more, last.send, last.receive});
}

static bool fit_link(struct profile *profile, const struct profile *nominal, const struct samples *samples,
                     enum link_kind kind)
{
    const struct link *model = &nominal->links[kind];
    struct link link = {.eager_limit = profile->links[kind].eager_limit, .pull = true};
    double call = profile->call_overhead,
           latency = find_latency(samples->classes[kind][0], model->latency.points[0].value, call);
    curve_add(&link.latency, 0, latency);
    struct point point = {.bytes = -1};
    for (int rendezvous = 0; rendezvous < 2; rendezvous++)
        for (int i = 0; i < SIZE_CLASSES; i++) {
            const struct size_class *class = &samples->classes[kind][rendezvous][i];
            if (!class->count || is_overshadowed(samples->classes[kind][rendezvous], i))
                continue;
            point = solve_class(class, rendezvous, latency, call);
            point.bytes = CLAMP(point.bytes, 0, INT64_C(1) << 52);
            point.flight = MAX(point.flight, 0);
            if (!class->send.count)
                point.send = MIN(nearest_send(samples->classes[kind][0], i, call), MAX(point.flight, call));
            if (rendezvous && kind == LINK_INSIDE)
                point.receive = point.flight; /* a core copies it */
            add_point(&link, point);
        }
    if (point.bytes < 0)
        return false;
    add_tail(&link, point, model->bandwidth.points[model->bandwidth.count - 1].value);
    profile->links[kind] = link;
    return true;
}

/* Each round sorts the samples better, by the profile of the round before. */
static void fit_to_calls(const struct model *model, struct profile *profile, struct calibration *calibration)
{
    g_autofree struct profile *nominal = g_memdup2(profile, sizeof *profile);
    g_autofree struct samples *samples = g_new(struct samples, 1);
    struct column readiness = {0};
    samples_find_eager_limits(model, profile);
    samples_find_readiness(model, &readiness);
    for (int round = 0; round < 2; round++) {
        samples_gather(samples, model, &readiness, profile);
        if (samples->call.count)
            profile->call_overhead = sample_mean(&samples->call);
        for (int kind = 0; kind < LINK_KINDS; kind++)
            calibration->sampled[kind] = fit_link(profile, nominal, samples, kind);
    }
    profile->reduction_bandwidth = INFINITY; /* it is in the rounds' times */
    samples_gather(samples, model, &readiness, profile);
    profile->collective_overhead = MAX(sample_mean(&samples->collective), 0);
    profile->test_overhead = fdim(sample_mean(&samples->test), profile->call_overhead);
    profile->poll_overhead = fdim(sample_mean(&samples->poll), profile->call_overhead);
    profile->connection_time = MAX(sample_mean(&samples->connection), 0);
    calibration->stalls = samples->stalls;
    if (samples->creation.count)
        profile->creation_overhead = MAX(sample_mean(&samples->creation), 0);
    /* Whatever sharing there was is in the bandwidths too, so the node's limit is not known. */
    profile->injection_bandwidth = calibration->sampled[LINK_BETWEEN] ? INFINITY : 0;
    column_free(&readiness);
}

static bool replay_scaled(struct model *model, const struct profile *profile, double factor, int64_t *time,
                          GError **error)
{
    g_autofree struct profile *scaled = g_memdup2(profile, sizeof *profile);
    profile_scale(scaled, factor);
    return retime_run_time(model, &(struct network){.profile = scaled, .bandwidth_factor = 1}, time, error);
}

static double error_of(const struct model *model, int64_t time)
{
    return fabs((double)time / (double)MAX(model->trace->summary.run_time, 1) - 1);
}

static void set_pull(struct profile *profile, bool pull)
{
    for (int kind = 0; kind < LINK_KINDS; kind++)
        profile->links[kind].pull = pull;
}

/* A replay that is too fast may lack the wait for the sender's progress. */
static bool choose_protocol(struct model *model, struct profile *profile, int64_t *time, GError **error)
{
    if (!replay_scaled(model, profile, 1, time, error))
        return false;
    if (*time > model->trace->summary.run_time || error_of(model, *time) < 5 * GOOD_ENOUGH)
        return true;
    int64_t pushed;
    set_pull(profile, false);
    if (!replay_scaled(model, profile, 1, &pushed, error))
        return false;
    if (error_of(model, pushed) < error_of(model, *time) / 2)
        *time = pushed;
    else
        set_pull(profile, true);
    return true;
}

struct trial {
    double factor, time;
};

/* By the secant until the target lies between two trials. The run time has bends, so from then on every other
 * step halves that interval. */
static double next_factor(struct trial low, struct trial high, struct trial last, struct trial before,
                          double target, int step)
{
    if (low.factor > 0 && high.factor > 0)
        return step % 2
                   ? sqrt(low.factor * high.factor)
                   : low.factor + (high.factor - low.factor) * (target - low.time) / (high.time - low.time);
    double slope = step ? (last.time - before.time) / (last.factor - before.factor) : last.time;
    double next = slope > 0            ? last.factor + (target - last.time) / slope
                  : target > last.time ? MOST_FACTOR
                                       : 0;
    return CLAMP(next, 1.0 / MOST_FACTOR, MOST_FACTOR);
}

static bool find_factor(struct model *model, const struct profile *profile, struct calibration *calibration,
                        GError **error)
{
    double target = (double)model->trace->summary.run_time;
    struct trial last = {1, (double)calibration->time}, before = last, low = {0}, high = {0};
    for (int step = 0; step < MOST_REFINEMENTS && error_of(model, calibration->time) > GOOD_ENOUGH; step++) {
        *(last.time < target ? &low : &high) = last;
        double factor = next_factor(low, high, last, before, target, step);
        int64_t time;
        if (factor == last.factor)
            break;
        if (!replay_scaled(model, profile, factor, &time, error))
            return false;
        if (error_of(model, time) < error_of(model, calibration->time)) {
            calibration->time = time;
            calibration->factor = factor;
        }
        before = last;
        last = (struct trial){factor, (double)time};
    }
    return true;
}

bool fit_profile(struct model *model, struct profile *profile, struct calibration *calibration,
                 GError **error)
{
    *calibration = (struct calibration){.factor = 1};
    profile_load_shipped(profile, NOMINAL);
    links_exchange(model->trace);
    fit_to_calls(model, profile, calibration);
    if (!choose_protocol(model, profile, &calibration->first_time, error))
        return false;
    /* Stalls do not grow with the traffic. As far as the replay lacks them, every rank pays them once. */
    int64_t lacking = model->trace->summary.run_time - calibration->first_time;
    calibration->stalls = MAX(MIN(MIN(calibration->stalls, lacking), MOST_STALLS), 0);
    profile->connection_time += (double)calibration->stalls;
    calibration->time = calibration->first_time;
    if ((calibration->stalls && !replay_scaled(model, profile, 1, &calibration->time, error)) ||
        !find_factor(model, profile, calibration, error))
        return false;
    g_autofree struct profile *unscaled = g_memdup2(profile, sizeof *profile);
    profile_scale(profile, calibration->factor);
    for (int kind = 0; kind < LINK_KINDS; kind++)
        if (!calibration->sampled[kind] && calibration->sampled[!kind])
            profile->links[kind] = unscaled->links[kind];
    profile->origin = ORIGIN_FITTED;
    g_snprintf(profile->description, sizeof profile->description, "Fitted to a trace%s%s",
               calibration->sampled[LINK_INSIDE] ? "" : "; [inside] is nominal (shared-memory)",
               calibration->sampled[LINK_BETWEEN] ? "" : "; [between] is nominal (" NOMINAL ")");
    return true;
}
