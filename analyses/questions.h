/* The single analyses, in the order in which analyses.c runs them. Each adds its tables to the trace. */
#pragma once

#include "analyses/trace.h"

void statistics_count(struct trace *trace);
void leftovers_list(struct trace *trace);
