#include "collect/core/launch.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collect/format/hash.h"

#define MAX_ANCESTORS 16

static char start_folder[PATH_MAX];

/* All that the preload does in a process that never calls MPI. */
__attribute__((constructor)) static void note_start_folder(void)
{
    int saved = errno;
    if (!start_folder[0] && !getcwd(start_folder, sizeof start_folder))
        strcpy(start_folder, ".");
    errno = saved;
}

const char *launch_folder(void)
{
    note_start_folder(); /* another library's constructor may call MPI before ours has run */
    return start_folder;
}

static size_t read_process_file(long process, const char *name, char *text, size_t size)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%ld/%s", process, name);
    FILE *file = fopen(path, "re");
    size_t length = file ? fread(text, 1, size - 2, file) : 0;
    text[length] = text[length + 1] = '\0';
    if (file)
        fclose(file);
    return length;
}

/* Hydra puts no id in the environment. But its proxy, an ancestor of each rank, has on its command line
 * the host and port of mpiexec, and the number of the spawned group. */
static uint64_t hydra_id(void)
{
    char text[4096];
    long process = getppid();
    for (int depth = 0; depth < MAX_ANCESTORS && process > 1; depth++) {
        size_t length = read_process_file(process, "cmdline", text, sizeof text);
        uint64_t id = 0;
        const char *first_port = NULL;
        for (const char *word = text; word < text + length; word += strlen(word) + 1) {
            if (strcmp(word, "--control-port") == 0)
                first_port = word;
            if (word == first_port || (first_port && strcmp(word, "--pgid") == 0))
                id = hash_text(id, word + strlen(word) + 1);
        }
        if (strstr(text, "hydra_pmi_proxy"))
            return id;
        read_process_file(process, "stat", text, sizeof text);
        const char *fields = strrchr(text, ')'); /* "PID (NAME) STATE PARENT" */
        process = fields && strlen(fields) > 4 ? strtol(fields + 4, NULL, 10) : 0;
    }
    return 0;
}

static uint64_t mix_variable(uint64_t id, const char *name)
{
    const char *value = getenv(name);
    return value ? hash_text(id, value) : id;
}

uint64_t launch_job_id(void)
{
    uint64_t batch = mix_variable(mix_variable(0, "SLURM_JOB_ID"), "PBS_JOBID");
    if (getenv("PMIX_NAMESPACE"))
        return mix_variable(batch, "PMIX_NAMESPACE");
    uint64_t hydra = hydra_id();
    if (hydra)
        return hash_mix(batch, hydra);
    /* A step's number is the same on all ranks only if srun started them, not a launcher's daemons. */
    const char *task = getenv("SLURM_PROCID"), *rank = getenv("PMI_RANK");
    if (task && rank && strcmp(task, rank) == 0 && !getenv("MPI_LOCALRANKID"))
        return mix_variable(batch, "SLURM_STEP_ID");
    return 0;
}
