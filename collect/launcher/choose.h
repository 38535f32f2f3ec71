/* Which collector a program needs. */
#pragma once

#include <stdbool.h>

/* "mpich" or "openmpi", from the libraries that the program's file names. NULL for a script, an interpreter
 * or a program that reaches MPI through another library. */
const char *choose_flavour(const char *command);

/* Whether the program is linked to an OpenMP runtime that reports to tools. */
bool choose_has_ompt(const char *command);
