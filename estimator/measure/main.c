/* pet-measure FILE: what pet --measure FILE becomes. */
#include <mpi.h>

#include "analyses/support/tool.h"
#include "estimator/measure/measure.h"
#include "estimator/quantity.h"

static void print_link(const struct link *link, const char *name)
{
    printf("%s: latency %s, bandwidth %s, eager limit %s\n", name,
           text_duration(link->latency.points[0].value).text,
           quantity_bandwidth(link->bandwidth.points[link->bandwidth.count - 1].value).text,
           link->eager_limit == INT64_MAX ? "unlimited" : text_size((double)link->eager_limit).text);
}

static bool report(const struct profile *profile, const char *path, GError **error)
{
    if (!profile_save(profile, path, error))
        return false;
    for (int link = 0; link < LINK_KINDS; link++)
        if (profile->has_link[link])
            print_link(&profile->links[link], link == LINK_INSIDE ? "Inside a node" : "Between nodes");
    printf("Wrote %s: %s\n", path, profile->description);
    return tool_flush(stdout, error);
}

int main(int argc, char **argv)
{
    static struct profile profile;
    g_autoptr(GError) error = NULL;
    int self;
    g_set_prgname("pet");
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &self);
    int good = (argc == 2 || tool_fail(&error, "run this as pet --measure FILE")) &&
               measure_profile(&profile, &error) && (self != 0 || report(&profile, argv[1], &error));
    if (!good && self == 0)
        tool_complain(error);
    MPI_Bcast(&good, 1, MPI_INT, 0, MPI_COMM_WORLD);
    /* MPICH 4.0 over UCX's TCP hangs if one process finalises while another is still in its last call. */
    g_usleep(50000);
    MPI_Finalize();
    return !good;
}
