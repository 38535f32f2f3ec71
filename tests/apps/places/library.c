/* The library that main.c loads. */
#include "tests/apps/places/told.h"

void in_library(void)
{
    int value = 1;
    TOLD(MPI_Scan, MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}
