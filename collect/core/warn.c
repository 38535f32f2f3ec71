#include "collect/core/warn.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "collect/core/launch.h"
#include "collect/format/hash.h"

/* A name in the abstract socket space is a latch that needs no disk and vanishes with its holder.
 * Nothing listens on it, and nothing is sent. */
static bool is_first_on_node(const char *line)
{
    uint64_t job = launch_job_id();
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "peat-%" PRIx64,
             hash_text(job ? job : (uint64_t)getppid(), line));
    int latch = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (latch < 0 || bind(latch, (struct sockaddr *)&address, sizeof address) == 0)
        return true;
    bool taken = errno == EADDRINUSE;
    close(latch);
    return !taken;
}

/* A closed pipe must not end the program. */
static void write_without_signal(const char *line, size_t length)
{
    sigset_t broken_pipe, before;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
    if (write(STDERR_FILENO, line, length) < 0 && errno == EPIPE)
        sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

__attribute__((format(printf, 2, 0))) static void put_line(bool once, const char *format, va_list arguments)
{
    int saved = errno;
    char line[4096] = "tractor: ";
    size_t length = strlen(line);
    vsnprintf(line + length, sizeof line - length - 1, format, arguments);
    length = strlen(line);
    line[length++] = '\n';
    if (!once || is_first_on_node(line))
        write_without_signal(line, length);
    errno = saved;
}

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put_line(false, format, arguments);
    va_end(arguments);
}

void warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put_line(true, format, arguments);
    va_end(arguments);
}
