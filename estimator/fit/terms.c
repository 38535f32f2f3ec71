#include "estimator/fit/terms.h"

#include <math.h>

#include "estimator/fit/samples.h"

#define SMALL_MESSAGE 1024 /* its time is nearly all latency */
#define LARGE_MESSAGE (64 << 10)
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
    /* The receives that waited may be the few that followed a disturbance. */
    if (class->age.count)
        point.flight = MIN(point.flight, sample_mean(&class->age));
    /* A late receive may still have waited, and the few that surely did not may have been cold. */
    if (class->late.count)
        point.receive = sample_mean(&class->late);
    if (class->arrived.count)
        point.receive = MIN(point.receive, sample_mean(&class->arrived));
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

/* The mean of the nearest class that has this sample, for one that has not. */
static double borrow(const struct size_class *eager, int index, size_t offset, double call)
{
    for (int distance = 0; distance < SIZE_CLASSES; distance++)
        for (int side = -1; side <= 1; side += 2) {
            int i = CLAMP(index + side * distance, 0, SIZE_CLASSES - 1);
            const struct sample *sample = G_STRUCT_MEMBER_P(&eager[i], offset);
            if (sample->count)
                return sample_mean(sample);
        }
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
    double more = (double)(1 << 20) / nominal_bandwidth;
    if (last.bytes >= LARGE_MESSAGE)
        add_point(link, (struct point){4 * last.bytes, 4 * last.flight, 4 * last.send, 4 * last.receive});
    else
        add_point(link, (struct point){1 << 20, last.flight + more, last.send, last.receive});
}

/* Fills in the overheads that no call of this class showed alone. */
static struct point complete_point(struct point point, const struct size_class (*classes)[SIZE_CLASSES],
                                   bool rendezvous, int index, double call)
{
    const struct size_class *class = &classes[rendezvous][index];
    point.bytes = CLAMP(point.bytes, 0, INT64_C(1) << 52);
    point.flight = MAX(point.flight, 0);
    if (!class->send.count)
        point.send =
            fmin(borrow(classes[0], index, offsetof(struct size_class, send), call), MAX(point.flight, call));
    if (!rendezvous && !class->late.count)
        point.receive =
            fmin(borrow(classes[0], index, offsetof(struct size_class, late), call), point.flight);
    return point;
}

/* Returns false if the link had no traffic. */
static bool fit_link(struct profile *profile, const struct link *nominal, const struct samples *samples,
                     enum link_kind kind)
{
    const struct size_class(*classes)[SIZE_CLASSES] = samples->classes[kind];
    const struct sample *confirmation = &samples->confirmations[kind];
    double guess =
        confirmation->count >= FEW_SAMPLES ? sample_mean(confirmation) : nominal->latency.points[0].value;
    double call = profile->call_overhead, latency = find_latency(classes[0], guess, call);
    struct link link = {.eager_limit = profile->links[kind].eager_limit, .pull = true};
    curve_add(&link.latency, 0, latency);
    struct point point = {.bytes = -1};
    for (int rendezvous = 0; rendezvous < 2; rendezvous++)
        for (int i = 0; i < SIZE_CLASSES; i++) {
            if (!classes[rendezvous][i].count || is_overshadowed(classes[rendezvous], i))
                continue;
            point = solve_class(&classes[rendezvous][i], rendezvous, latency, call);
            point = complete_point(point, classes, rendezvous, i, call);
            if (rendezvous && kind == LINK_INSIDE)
                point.receive = fdim(point.flight, point.send); /* the cores copy it */
            add_point(&link, point);
        }
    if (point.bytes < 0)
        return false;
    add_tail(&link, point, nominal->bandwidth.points[nominal->bandwidth.count - 1].value);
    profile->links[kind] = link;
    return true;
}

static void fit_other_calls(struct profile *profile, const struct samples *samples)
{
    profile->collective_overhead = MAX(sample_mean(&samples->collective), 0);
    profile->test_overhead = fdim(sample_mean(&samples->test), profile->call_overhead);
    profile->poll_overhead = fdim(sample_mean(&samples->poll), profile->call_overhead);
    profile->connection_time = MAX(sample_mean(&samples->connection), 0);
    if (samples->creation.count)
        profile->creation_overhead = MAX(sample_mean(&samples->creation), 0);
}

static void sum_up(struct terms *terms, const struct samples *samples, int32_t ranks)
{
    terms->most_stalls = samples->most_stalls;
    terms->stalls = MAX(samples->stalls, samples->most_stalls);
    for (int link = 0; link < LINK_KINDS; link++)
        for (int rendezvous = 0; rendezvous < 2; rendezvous++)
            for (int i = 0; i < SIZE_CLASSES; i++) {
                const struct size_class *class = &samples->classes[link][rendezvous][i];
                terms->has_rendezvous |= rendezvous && class->count;
                terms->transfer_time +=
                    (double)(class->flight.time + class->held.time + class->late.time + class->round.time) /
                    ranks;
            }
}

/* Each gathering sorts the samples better, by the profile of the one before. */
struct terms terms_fit(const struct model *model, struct profile *profile)
{
    g_autofree struct profile *nominal = g_memdup2(profile, sizeof *profile);
    g_autofree struct samples *samples = g_new0(struct samples, 1);
    struct column readiness = {0};
    struct terms terms = {0};
    samples_find_readiness(model, &readiness);
    for (int round = 0; round < 2; round++) {
        samples_gather(samples, model, &readiness, profile);
        if (samples->call.count)
            profile->call_overhead = sample_mean(&samples->call);
        for (int kind = 0; kind < LINK_KINDS; kind++)
            terms.sampled[kind] = fit_link(profile, &nominal->links[kind], samples, kind);
    }
    profile->reduction_bandwidth = INFINITY; /* it is in the rounds' times */
    /* Whatever sharing there was is in the bandwidths too, so the node's limit is not known. */
    profile->injection_bandwidth = terms.sampled[LINK_BETWEEN] ? INFINITY : 0;
    samples_gather(samples, model, &readiness, profile);
    fit_other_calls(profile, samples);
    sum_up(&terms, samples, model->trace->size);
    column_free(&readiness);
    return terms;
}
