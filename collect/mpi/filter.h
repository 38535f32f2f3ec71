/* Which calls are recorded, and how: the function lists, the Pcontrol gate and the limit on calls. */
#pragma once

#include "collect/core/recorder.h"
#include "collect/mpi/functions.h"

enum { MODE_STACK = MODE_ADAPTER, MODE_COUNTED = MODE_ADAPTER << 1 };

/* The call_mode of each function, as of now. */
extern const uint8_t *_Atomic filter_modes;
extern int filter_stack_depth;

void filter_start(void);
void filter_stop(void);

/* The rest are called from within a call, which gives any change of the gate its site. */
void filter_note_init(struct call *call);
void filter_count_call(struct call *call);

/* Whether MPI_Pcontrol reacts to this level. */
bool filter_has_level(int level);

/* Adds to the running sum, and returns the new one. */
int64_t filter_add_level(struct call *call, int level);
