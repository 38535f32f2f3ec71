#include "analyses/analyses.h"

#include "analyses/questions.h"
#include "analyses/timing.h"

void analyses_summarise(struct trace *trace)
{
    timing_measure(trace);
    statistics_count(trace);
    leftovers_list(trace);
}

void analyses_explain(G_GNUC_UNUSED struct trace *trace)
{
}
