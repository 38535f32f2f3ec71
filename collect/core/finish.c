#include "collect/core/finish.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collect/core/launch.h"
#include "collect/core/settings.h"
#include "collect/core/warn.h"

#define WRITER "libexec/peat/tractor-write"
#define STACK_SIZE ((size_t)256 << 10)
#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./,:@"

struct writer {
    char *arguments[4], *environment[2];
    char *stack;
    int output;
    int failure, status;
};

bool installed_path(char *path, size_t size, const char *relative)
{
    Dl_info library;
    char given[2 * PATH_MAX], real[PATH_MAX];
    if (!dladdr((void *)installed_path, &library))
        return false;
    snprintf(given, sizeof given, "%s/%s", library.dli_fname[0] == '/' ? "" : launch_folder(),
             library.dli_fname);
    if (!realpath(given, real))
        return false;
    return snprintf(path, size, "%.*s/../%s", (int)(strrchr(real, '/') - real), real, relative) < (int)size;
}

/* These two share the program's memory, as after vfork, and make only system calls. */
__attribute__((no_sanitize("address"))) static int execute(void *data)
{
    struct writer *writer = data;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(writer->output, STDOUT_FILENO);
    execve(writer->arguments[0], writer->arguments, writer->environment);
    writer->failure = errno;
    return 1;
}

/* The writer's parent. It never calls exec and has no exit signal, so the program gets no SIGCHLD, and
 * its own wait() finds no new child. */
__attribute__((no_sanitize("address"))) static int supervise(void *data)
{
    struct writer *writer = data;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGCHLD, SIG_DFL);
    pid_t child = clone(execute, writer->stack + STACK_SIZE, CLONE_VM | CLONE_VFORK | SIGCHLD, writer);
    if (child < 0 || waitpid(child, &writer->status, 0) < 0)
        writer->failure = errno;
    return 0;
}

/* Signals stay blocked in the writer, so a file size limit is an error there and not SIGXFSZ. */
static void run(struct writer *writer)
{
    writer->stack = mmap(NULL, 2 * STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (writer->stack == MAP_FAILED) {
        writer->failure = errno;
        return;
    }
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t parent = clone(supervise, writer->stack + 2 * STACK_SIZE, CLONE_VM | CLONE_VFORK, writer);
    if (parent < 0)
        writer->failure = errno;
    else
        waitpid(parent, NULL, __WALL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    munmap(writer->stack, 2 * STACK_SIZE);
}

static char *library_path_variable(void)
{
    for (char **variable = environ; variable && *variable; variable++)
        if (strncmp(*variable, "LD_LIBRARY_PATH=", strlen("LD_LIBRARY_PATH=")) == 0)
            return *variable;
    return NULL;
}

bool finish_convert(const struct store_paths *paths)
{
    char program[NAME_SIZE] = WRITER, message[1024] = "";
    struct writer writer = {.arguments = {program, (char *)paths->journal, (char *)paths->stem},
                            .environment = {library_path_variable()},
                            .status = -1};
    int pipe_ends[2];
    if (installed_path(program, sizeof program, WRITER) && pipe2(pipe_ends, O_CLOEXEC | O_NONBLOCK) == 0) {
        writer.output = pipe_ends[1];
        run(&writer);
        if (read(pipe_ends[0], message, sizeof message - 1) > 0)
            message[strcspn(message, "\n")] = '\0';
        close(pipe_ends[0]);
        close(pipe_ends[1]);
    } else {
        writer.failure = errno;
    }
    if (!writer.failure && writer.status == 0)
        return true;
    /* The same words on every rank, so that a node says them once. */
    const char *cause = strrchr(message, ':');
    warn("%s: %s. The journals there hold the whole trace, and every tool reads them.",
         cause ? paths->folder : program,
         cause            ? cause + 2
         : writer.failure ? strerror(writer.failure)
                          : "it failed");
    return false;
}

/* Appends " FLAG VALUE", quoted for a shell if it needs to be. */
static void add_option(FILE *command, const char *flag, const char *value)
{
    bool plain = value[strspn(value, PLAIN_CHARACTERS)] == '\0';
    fprintf(command, " %s %s", flag, plain ? "" : "'");
    for (; *value; value++) {
        if (*value == '\'')
            fputs("'\\'", command);
        fputc(*value, command);
    }
    fputs(plain ? "" : "'", command);
}

void finish_announce(const struct store_paths *paths, int size)
{
    char options[NAME_SIZE] = "";
    FILE *command = fmemopen(options, sizeof options - 1, "w");
    if (command) {
        add_option(command, "-w", paths->folder);
        if (strcmp(paths->mask, DEFAULT_MASK) != 0)
            add_option(command, "-i", paths->mask);
        fclose(command);
    }
    if (settings[SET_WRITE_TRACE].number)
        say("the trace of %d rank%s is in %s.*.h5; to analyse it (or in parallel, with pmat): mat%s", size,
            size == 1 ? "" : "s", paths->stem, options);
    else
        say("the statistics of %d rank%s are in %s.summary.csv; for a report: mat%s", size,
            size == 1 ? "" : "s", paths->stem, options);
}
