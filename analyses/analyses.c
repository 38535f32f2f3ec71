#include "analyses/analyses.h"

#include "analyses/openmp.h"
#include "analyses/questions.h"
#include "analyses/support/resources.h"
#include "analyses/timing.h"

void analyses_summarise(struct trace *trace)
{
    timing_measure(trace);
    statistics_count(trace);
    leftovers_list(trace);
    openmp_analyse(trace);
    unfinished_explain(trace);
}

void analyses_explain(struct trace *trace)
{
    efficiency_from_totals(trace);
    if (trace->first_events[trace->size] == 0)
        return;
    struct dependences dependences = {0};
    progress_stage("finding the waits");
    struct rankings *rankings = rankings_new(trace);
    waits_find(trace, rankings, &dependences);
    rankings_finish(rankings);
    column_free(&trace->postings);
    matrix_sum(trace);
    progress_stage("replaying");
    efficiency_from_replay(trace, &dependences);
    column_free(&dependences.parts);
    column_free(&dependences.edges);
    progress_stage("finding the causes");
    critical_path_find(trace);
    stretches_sum(trace);
    delays_find(trace);
    findings_word(trace);
}
