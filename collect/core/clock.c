#include "collect/core/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "collect/core/settings.h"
#include "collect/core/warn.h"
#include "collect/format/hash.h"

#define ANCHOR_TRIES 5
#define RATE_SAMPLE_NS 20000

bool clock_uses_counter;
uint64_t clock_ticks_per_microsecond = 1000;
static clockid_t wall_clock = CLOCK_REALTIME;
static bool follows_ptp;

static int64_t read_clock(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static void read_line(const char *path, char *line, int size)
{
    FILE *file = fopen(path, "re");
    if (!file || !fgets(line, size, file))
        line[0] = '\0';
    if (file)
        fclose(file);
}

/* The kernel keeps the counter as its clock source only while it is steady and equal on all cores. */
static bool counter_is_trusted(void)
{
    char source[32];
    read_line("/sys/devices/system/clocksource/clocksource0/current_clocksource", source, sizeof source);
    return strcmp(source, "tsc\n") == 0;
}

static void open_ptp_device(const char *path)
{
    int device = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    clockid_t clock = (clockid_t)(~(unsigned)device << 3 | 3); /* FD_TO_CLOCKID in clock_gettime(2) */
    struct timespec now;
    if (device >= 0 && clock_gettime(clock, &now) == 0) {
        wall_clock = clock;
        follows_ptp = true;
        return;
    }
    warn(SETTING_PREFIX "PTP_DEVICE: %s: %s; the system clock is used", path,
         device < 0 ? strerror(errno) : "not a PTP clock");
    if (device >= 0)
        close(device);
}

void clock_start(void)
{
    follows_ptp = settings[SET_USE_PTPD].number;
    if (settings[SET_PTP_DEVICE].given)
        open_ptp_device(settings[SET_PTP_DEVICE].text);
    clock_uses_counter = !settings[SET_SYSTEM_CLOCK].number && counter_is_trusted();
    struct trace_anchor first = clock_anchor(), last;
    do
        last = clock_anchor();
    while (last.steady - first.steady < RATE_SAMPLE_NS && last.ticks - first.ticks < 100 * RATE_SAMPLE_NS);
    if (last.steady > first.steady)
        clock_ticks_per_microsecond =
            (last.ticks - first.ticks) * 1000 / (uint64_t)(last.steady - first.steady);
}

/* Of a few tries, the one least disturbed. The ticks and the steady clock are read on both sides of the
 * wall clock, so that all three are of its instant. */
struct trace_anchor clock_anchor(void)
{
    struct trace_anchor best = {0};
    uint64_t narrowest = UINT64_MAX;
    for (int i = 0; i < ANCHOR_TRIES; i++) {
        uint64_t before = clock_now();
        int64_t steady = read_clock(CLOCK_MONOTONIC), wall = read_clock(wall_clock);
        steady += (read_clock(CLOCK_MONOTONIC) - steady) / 2;
        uint64_t width = clock_now() - before;
        if (width <= narrowest) {
            narrowest = width;
            best = (struct trace_anchor){clock_uses_counter ? before + width / 2 : (uint64_t)steady, steady,
                                         wall};
        }
    }
    return best;
}

uint64_t clock_identity(void)
{
    char boot[64], space[64] = "";
    read_line("/proc/sys/kernel/random/boot_id", boot, sizeof boot);
    ssize_t length = readlink("/proc/self/ns/time", space, sizeof space);
    return hash_bytes(hash_text(clock_uses_counter, boot), space, length > 0 ? (size_t)length : 0);
}

bool clock_follows_ptp(void)
{
    return follows_ptp;
}
