#include "estimator/measure/hand_over.h"

#include "analyses/support/tool.h"

#define OPTION "--measure"

#ifdef PEAT_MEASURES
#include <errno.h>
#include <unistd.h>

static bool become_measurer(const char *file, GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    if (!self)
        return false;
    g_autofree char *folder = g_path_get_dirname(self);
    g_autofree char *mpich = g_canonicalize_filename("../libexec/peat/pet-measure.mpich", folder);
    g_autofree char *openmpi = g_canonicalize_filename("../libexec/peat/pet-measure.openmpi", folder);
    bool is_openmpi = g_getenv("OMPI_COMM_WORLD_SIZE") ||
                      (g_getenv("PMIX_RANK") && access(openmpi, X_OK) == 0) || access(mpich, X_OK) != 0;
    const char *program = is_openmpi ? openmpi : mpich;
    execl(program, program, file, NULL);
    return tool_fail(error, "%s: %s; build PEAT with the MPI of this launcher", program, g_strerror(errno));
}
#else
static bool become_measurer(G_GNUC_UNUSED const char *file, GError **error)
{
    return tool_fail(error, OPTION " needs MPI, and this pet was built without it");
}
#endif

bool measure_hand_over(char **argv, GError **error)
{
    guint count = g_strv_length(argv);
    if (count == 2 && g_str_has_prefix(argv[1], OPTION "="))
        return become_measurer(argv[1] + sizeof OPTION, error);
    return count != 3 || !g_str_equal(argv[1], OPTION) || become_measurer(argv[2], error);
}
