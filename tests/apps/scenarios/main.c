#include "scenario.h"

int rank, size;
char **arguments, *program;
char out[1 << 16], in[1 << 16];

static struct scenario {
    const char *name;
    enum start start;
    void (*run)(void);
} scenarios[100];
static int scenario_count;

void scenario_add(const char *name, enum start start, void (*run)(void))
{
    scenarios[scenario_count++] = (struct scenario){name, start, run};
}

static void run_within_mpi(const struct scenario *scenario)
{
    int level;
    if (scenario->start == START_THREADS)
        MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    else
        MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    scenario->run();
    MPI_Finalize();
}

int main(int argc, char **argv)
{
    program = argv[0];
    arguments = argv + 2;
    for (int i = 0; argc > 1 && i < scenario_count; i++) {
        if (strcmp(argv[1], scenarios[i].name) != 0)
            continue;
        if (scenarios[i].start == START_ITSELF)
            scenarios[i].run();
        else
            run_within_mpi(&scenarios[i]);
        return 0;
    }
    return UNSUPPORTED;
}
