/* Puts each rank on a simulated node of its own, as far as the collector can tell: another host name, another
 * clock identity, and clocks that are seconds off and drift by 100 ppm. The program and MPI see the truth. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define SECOND 1000000000LL
#define NEXT(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

static bool is_collector(const void *caller)
{
    static _Thread_local const void *last;
    static _Thread_local bool answer;
    Dl_info info;
    if (caller != last)
        answer = dladdr(caller, &info) && strstr(info.dli_fname, "libtractor");
    last = caller;
    return answer;
}

static int node(void)
{
    static int number = -1;
    if (number < 0) {
        const char *rank = getenv("PMI_RANK");
        rank = rank ? rank : getenv("OMPI_COMM_WORLD_RANK");
        number = rank ? atoi(rank) : 0;
    }
    return number;
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
    static const long long offsets[] = {0, 3 * SECOND, -2 * SECOND, 7 * SECOND + 123456},
                           drifts[] = {0, 100, -100, 40};
    static __typeof__(clock_gettime) *real;
    static long long origin;
    real = real ? real : NEXT(clock_gettime);
    bool skewed = is_collector(__builtin_return_address(0));
    int result = real(clock, time);
    struct timespec steady = *time;
    if (result != 0 || !skewed || (clock != CLOCK_MONOTONIC && real(CLOCK_MONOTONIC, &steady) != 0))
        return result;
    long long now = steady.tv_sec * SECOND + steady.tv_nsec;
    origin = origin ? origin : now;
    long long value = time->tv_sec * SECOND + time->tv_nsec + offsets[node() % 4] +
                      (now - origin) * drifts[node() % 4] / 1000000;
    *time = (struct timespec){value / SECOND, value % SECOND};
    return 0;
}

int gethostname(char *name, size_t size)
{
    if (!is_collector(__builtin_return_address(0)))
        return NEXT(gethostname)(name, size);
    snprintf(name, size, "simulated%d", node());
    return 0;
}

ssize_t readlink(const char *path, char *target, size_t size)
{
    if (strcmp(path, "/proc/self/ns/time") != 0 || !is_collector(__builtin_return_address(0)))
        return NEXT(readlink)(path, target, size);
    return snprintf(target, size, "time:[%d]", node());
}
