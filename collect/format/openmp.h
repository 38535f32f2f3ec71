/* The names of the OpenMP events, and the files of libompstat.so. */
#pragma once

#include <stdbool.h>

/* Those from OPENMP_BARRIER on are waits. */
// clang-format off
#define OPENMP_CONSTRUCTS(X) \
    X(PARALLEL, "omp parallel") X(LOOP, "omp loop") X(SECTIONS, "omp sections") X(SINGLE, "omp single") \
    X(WORKSHARE, "omp workshare") X(DISTRIBUTE, "omp distribute") X(TASKLOOP, "omp taskloop") \
    X(MASKED, "omp masked") X(TASK, "omp task") X(BARRIER, "omp barrier") \
    X(IMPLICIT_BARRIER, "omp implicit barrier") X(TASKWAIT, "omp taskwait") X(TASKGROUP, "omp taskgroup wait") \
    X(LOCK, "omp lock wait") X(CRITICAL, "omp critical wait") X(ATOMIC, "omp atomic wait") \
    X(ORDERED, "omp ordered wait")
#define OPENMP_ID(id, name) OPENMP_##id,
#define OPENMP_NAME(id, name) name,
enum construct { OPENMP_CONSTRUCTS(OPENMP_ID) OPENMP_COUNT };
// clang-format on

static inline const char *construct_name(enum construct construct)
{
    static const char *const names[] = {OPENMP_CONSTRUCTS(OPENMP_NAME)};
    return names[construct];
}

static inline bool construct_is_wait(enum construct construct)
{
    return construct >= OPENMP_BARRIER && construct < OPENMP_COUNT;
}

/* A file is PROGRAM.omp_stat.HOST.PROCESS.tsv: this line, and one for each thread and region. */
#define OMPSTAT_MARK "omp_stat"
#define OMPSTAT_HEADING "construct\tthread\tcalls\ttime_ns\twait_ns\toffset\tsize\tmodified\tbuild_id\tmodule"
