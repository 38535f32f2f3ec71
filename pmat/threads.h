/* Puts the rows of a rank with several threads in the order of time. */
#pragma once

#include "pmat/decode.h"

/* Flags the sends and receives whose order on their channel MPI leaves open. */
void threads_merge(struct trace *trace, struct decoded_rank *decoded);
