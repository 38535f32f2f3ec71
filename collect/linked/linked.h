/* How a program that has MPI linked into it hands that MPI to the collector, which the loader cannot show it.
 * Such a program outlives upgrades of the collector, so this interface only uses names. */
#pragma once

/* The address of the real function or variable, or NULL. */
typedef void *linked_finder(const char *symbol);

/* To be called before any MPI function. */
void tractor_use_linked_mpi(linked_finder *find);
