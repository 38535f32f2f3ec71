/* scenarios NAME [ARGUMENT...]: small MPI programs whose calls the collector's tests know. */
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define UNSUPPORTED 77 /* the exit status if this MPI lacks what the scenario needs */

extern int rank, size;
extern char **arguments, *program;
extern char out[1 << 16], in[1 << 16];

enum start { START_SINGLE, START_THREADS, START_ITSELF };
void scenario_add(const char *name, enum start start, void (*run)(void));

#define SCENARIO(name, start) \
    static void name(void); \
    __attribute__((constructor)) static void add_##name(void) \
    { \
        scenario_add(#name, start, name); \
    } \
    static void name(void)

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), exit(1)))

/* One write a line, so that the ranks' lines do not mix. */
#define REPORT(...) (printf(__VA_ARGS__), fflush(stdout))
