/* pet itself needs no MPI, so it starts at once, and also where MPI cannot. For work that does, it becomes
 * one of the programs in libexec/peat: pet-parallel under a launcher, and for --measure FILE the pet-measure
 * of the launcher's MPI. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Returns true if this process is to do the work itself, and false if it could not become the other. */
bool hand_over(char **argv, GError **error);
