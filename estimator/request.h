/* pet's command line, parsed and checked. */
#pragma once

#include "analyses/support/tool.h"
#include "estimator/network/profile.h"
#include "estimator/sweep.h"

struct request {
    struct tool_options options;
    const char *transport, *regions, *fit_file, *measure_file; /* NULL unless given */
    bool lists_profiles, ideal, parallel_progress, analyses, compress;
    int64_t eager_limits[LINK_KINDS];          /* -1 for the profile's */
    double target_frequency, source_frequency; /* GHz, or 0 */
    double cpi_scale, added_latency;
    int ranks_per_node; /* or 0 */
    enum sweep sweep;
};

/* Whether it asks only for the run as it was, on the fitted profile. */
bool request_only_calibrates(const struct request *request);

bool request_parse(struct request *request, int argc, char **argv, GError **error);
