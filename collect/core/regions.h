/* The program's own regions: those of tractor.h, and functions built with -finstrument-functions. */
#pragma once

#include "collect/core/recorder.h"

/* While this is false, a region that begins is not recorded. */
extern _Atomic bool regions_are_recorded;

/* Set when another collector in this process, for another MPI, is the one that records. */
extern _Atomic bool regions_are_forwarded;

uint64_t region_key(const char *name, size_t length);

/* For an adapter that is in the collector already. */
void region_open(struct thread *thread, const char *name, size_t length, uintptr_t caller);
