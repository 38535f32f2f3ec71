#include "estimator/hand_over.h"

#include "analyses/support/tool.h"

#define MEASURE "--measure"

static char *measure_file(char **argv)
{
    guint count = g_strv_length(argv);
    if (count == 2 && g_str_has_prefix(argv[1], MEASURE "="))
        return argv[1] + sizeof MEASURE;
    return count == 3 && g_str_equal(argv[1], MEASURE) ? argv[2] : NULL;
}

#ifdef PEAT_HAS_MPI
#include <errno.h>
#include <unistd.h>

static bool become(const char *program, char **argv, GError **error)
{
    execv(program, argv);
    return tool_fail(error, "%s: %s; build PEAT with the MPI of this launcher", program, g_strerror(errno));
}

static bool is_launched(void)
{
    return g_getenv("PMI_RANK") || g_getenv("PMIX_RANK") || g_getenv("OMPI_COMM_WORLD_SIZE") ||
           g_getenv("PALS_RANKID") || (g_getenv("SLURM_STEP_NUM_TASKS") && !g_getenv("SLURM_PTY_PORT"));
}

bool hand_over(char **argv, GError **error)
{
    char *file = measure_file(argv);
    if (!file && !is_launched())
        return true;
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    if (!self)
        return false;
    g_autofree char *folder = g_path_get_dirname(self);
    g_autofree char *parallel = g_canonicalize_filename("../libexec/peat/pet-parallel", folder);
    if (!file)
        return access(parallel, F_OK) != 0 || become(parallel, argv, error);
    g_autofree char *mpich = g_canonicalize_filename("../libexec/peat/pet-measure.mpich", folder);
    g_autofree char *openmpi = g_canonicalize_filename("../libexec/peat/pet-measure.openmpi", folder);
    bool is_openmpi = g_getenv("OMPI_COMM_WORLD_SIZE") ||
                      (g_getenv("PMIX_RANK") && access(openmpi, F_OK) == 0) ||
                      (access(mpich, F_OK) != 0 && !g_getenv("PMI_RANK"));
    return become(is_openmpi ? openmpi : mpich, (char *[]){argv[0], file, NULL}, error);
}
#else
bool hand_over(char **argv, GError **error)
{
    return !measure_file(argv) || tool_fail(error, MEASURE " needs MPI, and this pet was built without it");
}
#endif
