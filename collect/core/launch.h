/* What the collector learns about its run from the launcher, without talking to another rank. */
#pragma once

#include <stdint.h>

/* A hash of the launcher's id for this run, the same on every rank, or 0 if there is none. */
uint64_t launch_job_id(void);

/* The folder that the process started in. */
const char *launch_folder(void);
