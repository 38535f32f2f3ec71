/* libompstat.so: sums the constructs of each thread, and writes them when the program ends. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "collect/core/clock.h"
#include "collect/core/modules.h"
#include "collect/format/map.h"
#include "collect/openmp/ompt.h"

struct region {
    enum construct construct;
    uintptr_t code;
    uint64_t calls, time, wait;
    uint32_t open; /* a recursive task's time counts once */
    struct region *next;
};

/* The list only grows at its head, so the writer can read it while the thread runs. */
struct regions {
    struct map by_code;
    struct region *_Atomic first;
    struct region *open[MAX_FRAMES];
    uint64_t waited, since; /* the thread's waits up to `since` */
};

uint64_t sink_now(void)
{
    return clock_system_now();
}

static struct region *find_region(struct regions *regions, const struct frame *frame)
{
    uint64_t key = (uint64_t)frame->code * OPENMP_COUNT + frame->construct;
    struct region *region = (struct region *)map_get(&regions->by_code, key);
    if (!region && (region = malloc(sizeof *region))) {
        *region = (struct region){.construct = frame->construct, .code = frame->code, .next = regions->first};
        regions->first = region;
        map_set(&regions->by_code, key, (uintptr_t)region);
    }
    return region;
}

/* A thread waits while a wait is its innermost construct: a task that it runs in a barrier is work. */
static void advance(struct regions *regions, const struct frame *innermost, uint64_t time)
{
    if (innermost && construct_is_wait(innermost->construct) && time > regions->since)
        regions->waited += time - regions->since;
    regions->since = time;
}

void sink_begin(struct team_thread *thread, struct frame *frame)
{
    struct regions *regions = thread->sink ? thread->sink : (thread->sink = calloc(1, sizeof *regions));
    if (!regions)
        return;
    advance(regions, frame > thread->frames ? frame - 1 : NULL, frame->start);
    frame->kept = regions->waited;
    struct region *region = regions->open[frame - thread->frames] = find_region(regions, frame);
    if (region)
        region->open++;
}

void sink_end(struct team_thread *thread, struct frame *frame, uint64_t time, bool own)
{
    (void)own;
    struct regions *regions = thread->sink;
    struct region *region = regions ? regions->open[frame - thread->frames] : NULL;
    if (!region)
        return;
    advance(regions, frame, time);
    region->calls++;
    if (--region->open == 0) {
        region->time += time - frame->start;
        region->wait += regions->waited - frame->kept;
    }
}

static void write_thread(FILE *file, const struct team_thread *thread)
{
    static struct trace_module module;
    static uintptr_t described = UINTPTR_MAX;
    const struct regions *regions = thread->sink;
    for (const struct region *region = regions ? regions->first : NULL; region; region = region->next) {
        struct loaded_module loaded = find_module(region->code);
        if (!loaded.found || loaded.base != described)
            describe_module(&loaded, &module);
        described = loaded.found ? loaded.base : UINTPTR_MAX;
        if (region->calls)
            fprintf(file,
                    "%s\t%" PRIu32 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIuPTR "\t%" PRId64
                    "\t%" PRId64 "\t%s\t%s\n",
                    construct_name(region->construct), thread->number, region->calls, region->time,
                    region->wait, region->code - loaded.base, module.size, module.modified, module.build_id,
                    module.path);
    }
}

static bool write_file(const char *path, const struct team_thread *threads)
{
    FILE *file = fopen(path, "wxe");
    if (!file)
        return false;
    fputs(OMPSTAT_HEADING "\n", file);
    for (; threads; threads = threads->next)
        write_thread(file, threads);
    bool good = !ferror(file);
    return fclose(file) == 0 && good;
}

void sink_finalize(void)
{
    const struct team_thread *threads = team_threads_finish();
    if (!threads)
        return;
    char host[HOST_NAME_MAX + 1] = "", path[NAME_MAX], temporary[NAME_MAX];
    gethostname(host, sizeof host - 1);
    snprintf(path, sizeof path, "%.100s." OMPSTAT_MARK ".%s.%d.tsv", program_invocation_short_name, host,
             (int)getpid());
    snprintf(temporary, sizeof temporary, ".%.240s.part", path);
    if (!write_file(temporary, threads) || rename(temporary, path) != 0) {
        dprintf(STDERR_FILENO, "libompstat: cannot write %s in the current folder: %s\n", path,
                strerror(errno));
        unlink(temporary);
    }
}

/* The runtime does not finalise its tool if the program exits inside a region. */
__attribute__((destructor)) static void finish(void)
{
    if (runtime_is_gcc())
        dprintf(STDERR_FILENO, "libompstat: nothing was measured: " GCC_ADVICE "\n");
    sink_finalize();
}
