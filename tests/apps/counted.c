/* Counts its own work in a software-defined PAPI event, which needs no hardware counter. */
#include <mpi.h>
#include <sde_lib.h>

static long long work;

static void add(void *from, void *to, int *count, MPI_Datatype *type)
{
    (void)from, (void)to, (void)count, (void)type;
    work += 7;
}

int main(void)
{
    int values[2] = {0};
    MPI_Op operation;
    papi_sde_register_counter(papi_sde_init("peat"), "work", PAPI_SDE_RO | PAPI_SDE_DELTA, PAPI_SDE_long_long,
                              &work);
    MPI_Init(NULL, NULL);
    MPI_Op_create(add, 1, &operation);
    work += 5LL << 32;
    MPI_Barrier(MPI_COMM_WORLD);
    work += 1000;
    MPI_Reduce_local(&values[0], &values[1], 1, MPI_INT, operation);
    MPI_Finalize();
    return 0;
}
