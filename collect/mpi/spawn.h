/* A spawned job is started by the MPI's launcher, whose environment has no collector. So the root of
 * MPI_Comm_spawn names tractor as the command, with this rank's settings, and the job gets its own trace. */
#pragma once

#include "collect/mpi/call.h"

void spawn_through_launcher(struct mpi_call *call);
