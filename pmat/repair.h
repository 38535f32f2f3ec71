/* Moves times forward, as little as can be, so that no receive ends before its send begins. */
#pragma once

#include "analyses/trace.h"

/* Needs linked ends. Returns whether anything moved; the links are then out of date. */
bool repair_order(struct trace *trace);
