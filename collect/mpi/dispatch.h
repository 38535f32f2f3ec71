/* Where every MPI call arrives. It decides whose call it is, and records the program's own. */
#pragma once

#include "collect/core/recorder.h"
#include "collect/mpi/functions.h"

#define VIA_PMPI ((uintptr_t)1 << 63) /* added to the caller's address */

OUT_OF_LINE word dispatch_c(word *arguments, enum function_id id, uintptr_t caller);

/* `variant` numbers the symbol among those of its function. */
word dispatch_fortran(word *arguments, enum function_id id, uintptr_t caller, int variant,
                      const char *symbol);
