/* pet: estimates a traced run on another system. */
#include "analyses/parallel/exchange.h"
#include "analyses/support/text.h"
#include "estimator/estimate.h"
#include "estimator/network/measure.h"
#include "estimator/quantity.h"

#ifdef PEAT_PARALLEL
static void print_link(const struct link *link, const char *name)
{
    printf("%s: latency %s, bandwidth %s, eager limit %s\n", name,
           text_duration(link->latency.points[0].value).text,
           quantity_bandwidth(link->bandwidth.points[link->bandwidth.count - 1].value).text,
           link->eager_limit == INT64_MAX ? "unlimited" : text_size((double)link->eager_limit).text);
}

static bool measure(const char *path, GError **error)
{
    g_autofree struct profile *profile = g_new(struct profile, 1);
    if (!measure_profile(profile, error) ||
        !exchange_agree(process_self != 0 || profile_save(profile, path, error), error))
        return false;
    for (int link = 0; process_self == 0 && link < LINK_KINDS; link++)
        if (profile->has_link[link])
            print_link(&profile->links[link], link == LINK_INSIDE ? "Inside a node" : "Between nodes");
    if (process_self == 0)
        printf("Wrote %s: %s\n", path, profile->description);
    return true;
}
#else
static bool measure(G_GNUC_UNUSED const char *path, GError **error)
{
    return tool_fail(error, "--measure needs MPI and parallel HDF5, and this pet was built without them");
}
#endif

static bool serve(const struct request *request, GError **error)
{
    if (request->options.answered)
        return true;
    if (request->measure_file)
        return measure(request->measure_file, error);
    if (!request->lists_profiles)
        return estimate_run(request, error);
    if (process_self == 0)
        profile_print_shipped();
    return true;
}

int main(int argc, char **argv)
{
    static struct request request;
    GError *error = NULL;
    g_set_prgname("pet");
    if (exchange_start(&argc, &argv, &error) && request_parse(&request, argc, argv, &error) &&
        serve(&request, &error))
        exchange_agree(tool_flush(stdout, &error), &error);
    exchange_exit(error);
}
