/* Which collector a program needs. */
#pragma once

/* "mpich" or "openmpi", from the libraries that the program's file names. NULL for a script, an interpreter
 * or a program that reaches MPI through another library. */
const char *choose_flavour(const char *command);
