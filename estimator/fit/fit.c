#include "estimator/fit/fit.h"

#include <math.h>

#include "analyses/analyses.h"
#include "estimator/fit/eager_limit.h"
#include "estimator/fit/terms.h"
#include "estimator/timing/retime.h"

#define NOMINAL "ib-edr"
#define GOOD_ENOUGH 0.002
#define MOST_FACTOR 8
#define MOST_REFINEMENTS 12
#define MOST_STALLS INT64_C(30000000000) /* within what a profile can hold */

static void scale_curve(struct curve *curve, double factor)
{
    for (int i = 0; i < curve->count; i++)
        curve->points[i].value *= factor;
}

/* Multiplies the times that a trace shows only roughly, since they include waiting. The send overheads
 * follow only past a factor of 2 either way, which shows that they hold some too. */
static void scale_profile(struct profile *profile, const struct terms *terms, double factor)
{
    for (int kind = 0; kind < LINK_KINDS; kind++) {
        struct link *link = &profile->links[kind];
        if (!terms->sampled[kind] && terms->sampled[!kind])
            continue;
        scale_curve(&link->latency, factor);
        scale_curve(&link->send_overhead, CLAMP(1, factor / 2, 2 * factor));
        scale_curve(&link->receive_overhead, factor);
        scale_curve(&link->bandwidth, 1 / factor);
    }
    profile->collective_overhead *= factor;
    profile->creation_overhead *= factor;
    profile->injection_bandwidth /= factor;
    profile->reduction_bandwidth /= factor;
}

static bool replay_scaled(struct model *model, const struct profile *profile, const struct terms *terms,
                          double factor, int64_t *time, GError **error)
{
    g_autofree struct profile *scaled = g_memdup2(profile, sizeof *profile);
    scale_profile(scaled, terms, factor);
    return retime_play(model, &(struct network){.profile = scaled, .bandwidth_factor = 1}, time, error);
}

static double error_of(const struct model *model, int64_t time)
{
    return fabs((double)time / (double)MAX(model->trace->summary.run_time, 1) - 1);
}

static void set_pull(struct profile *profile, const struct terms *terms, bool pull)
{
    for (int kind = 0; kind < LINK_KINDS; kind++)
        if (terms->sampled[kind])
            profile->links[kind].pull = pull;
}

/* A replay that is too fast may lack the wait for the sender's progress. */
static bool choose_protocol(struct model *model, struct profile *profile, const struct terms *terms,
                            int64_t *time, GError **error)
{
    if (!terms->has_rendezvous || *time > model->trace->summary.run_time ||
        error_of(model, *time) < 5 * GOOD_ENOUGH)
        return true;
    int64_t pushed;
    set_pull(profile, terms, false);
    if (!replay_scaled(model, profile, terms, 1, &pushed, error))
        return false;
    if (error_of(model, pushed) < error_of(model, *time) / 2)
        *time = pushed;
    else
        set_pull(profile, terms, true);
    return true;
}

struct trial {
    double factor, time;
};

struct search {
    struct trial low, high; /* on each side of the target; a factor of 0 until there is one */
    struct trial last;
    double target, slope;
};

/* By the secant until the target lies between two trials. The run time has bends, so from then on every third
 * step halves that interval. */
static double next_factor(const struct search *search, int step)
{
    struct trial low = search->low, high = search->high, last = search->last;
    if (low.factor > 0 && high.factor > 0)
        return step % 3 == 2 ? sqrt(low.factor * high.factor)
                             : low.factor + (high.factor - low.factor) * (search->target - low.time) /
                                                (high.time - low.time);
    double next = search->slope > 0            ? last.factor + (search->target - last.time) / search->slope
                  : search->target > last.time ? MOST_FACTOR
                                               : 0;
    return CLAMP(next, 1.0 / MOST_FACTOR, MOST_FACTOR);
}

/* `time` is that of a factor of 1, as far as it is known. The calibration gets that of a replay. */
static bool find_factor(struct model *model, const struct profile *profile, const struct terms *terms,
                        int64_t time, struct calibration *calibration, GError **error)
{
    struct search search = {.last = {1, (double)time},
                            .target = (double)model->trace->summary.run_time,
                            .slope = terms->transfer_time};
    for (int step = 0; step < MOST_REFINEMENTS; step++) {
        *(search.last.time < search.target ? &search.low : &search.high) = search.last;
        double factor = error_of(model, time) > GOOD_ENOUGH ? next_factor(&search, step) : search.last.factor;
        if (step && factor == search.last.factor)
            break;
        if (!replay_scaled(model, profile, terms, factor, &time, error))
            return false;
        calibration->was_last = !step || error_of(model, time) < error_of(model, calibration->time);
        if (calibration->was_last) {
            calibration->time = time;
            calibration->factor = factor;
        }
        if (factor == search.last.factor)
            search.low = search.high = (struct trial){0};
        else
            search.slope = ((double)time - search.last.time) / (factor - search.last.factor);
        search.last = (struct trial){factor, (double)time};
    }
    return true;
}

/* Stalls may have delayed the run by anything from nothing to their sum, so they make up what they can. */
static bool adjust(struct model *model, struct profile *profile, const struct terms *terms,
                   struct calibration *calibration, GError **error)
{
    int64_t lacking = model->trace->summary.run_time - calibration->first_time;
    int64_t more =
        CLAMP(calibration->stalls + lacking, 0, MIN(terms->stalls, MOST_STALLS)) - calibration->stalls;
    calibration->stalls += more;
    profile->connection_time += (double)more;
    if (!find_factor(model, profile, terms, calibration->first_time + more, calibration, error))
        return false;
    scale_profile(profile, terms, calibration->factor);
    return true;
}

/* Fits the profile to the calls alone, and replays it. */
static bool fit_first(struct model *model, struct profile *profile, bool all_eager, struct terms *terms,
                      struct calibration *calibration, GError **error)
{
    profile_load_shipped(profile, NOMINAL);
    if (all_eager)
        profile->links[LINK_INSIDE].eager_limit = profile->links[LINK_BETWEEN].eager_limit = INT64_MAX;
    else
        eager_limit_fit(model, profile);
    *terms = terms_fit(model, profile);
    profile->origin = ORIGIN_FITTED;
    g_snprintf(profile->description, sizeof profile->description, "Fitted to a trace%s%s",
               terms->sampled[LINK_INSIDE] ? "" : "; [inside] is from shared-memory",
               terms->sampled[LINK_BETWEEN] ? "" : "; [between] is nominal (" NOMINAL ")");
    /* Stalls do not grow with the traffic, so every rank pays them once. */
    *calibration =
        (struct calibration){.factor = 1, .was_last = true, .stalls = MIN(terms->most_stalls, MOST_STALLS)};
    profile->connection_time += (double)calibration->stalls;
    return replay_scaled(model, profile, terms, 1, &calibration->first_time, error);
}

/* The run did end, so a deadlock shows that the library buffered more than the sends have told. */
bool fit_profile(struct model *model, struct profile *profile, struct calibration *calibration,
                 GError **error)
{
    struct terms terms;
    links_exchange(model->trace);
    if ((!fit_first(model, profile, false, &terms, calibration, NULL) &&
         !fit_first(model, profile, true, &terms, calibration, error)) ||
        !choose_protocol(model, profile, &terms, &calibration->first_time, error))
        return false;
    calibration->time = calibration->first_time;
    return error_of(model, calibration->time) <= GOOD_ENOUGH ||
           adjust(model, profile, &terms, calibration, error);
}
