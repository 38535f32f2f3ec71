/* PAPI counters, read on both sides of a call. PAPI is loaded only when they are asked for. */
#pragma once

#include "collect/core/recorder.h"

/* Finds which of the counters work, names the others, and notes the first in the trace. */
void counters_start(void);
bool counters_are_on(void);

/* Picoseconds that they add to a call. */
uint64_t counters_cost(void);

void counters_enter(struct call *call);

/* Appends a part for each counter. */
void counters_record(struct call *call);

void counters_end_thread(struct thread *thread);
