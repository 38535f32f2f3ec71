/* pet --measure FILE is done by a program of its own for each MPI, so that it works under the launcher of
 * either. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* If those are the arguments, this process becomes that program, and the call returns only on failure. */
bool measure_hand_over(char **argv, GError **error);
