/* tractor: turns its flags into settings, preloads the collector, and becomes the program. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "collect/launcher/choose.h"
#include "collect/launcher/help.h"

#define PRELOAD_SEPARATORS " :"

static const char *const flavours[] = {"mpich", "openmpi"};

__attribute__((format(printf, 2, 3), noreturn)) static void fail(int status, const char *format, ...)
{
    char line[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    fprintf(stderr, "tractor: %s\n", line);
    exit(status);
}

static const char *parse_flavour(const char *text)
{
    static const char *const names[][2] = {{"mpich", "mpich"},      {"mvapich", "mpich"},
                                           {"impi", "mpich"},       {"openmpi", "openmpi"},
                                           {"open_mpi", "openmpi"}, {"ompi", "openmpi"}};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (name_distance(text, strlen(text), names[i][0]) == 0)
            return names[i][1];
    fail(2, "--mpi: '%s' is not known; write mpich (also for MVAPICH and Intel MPI) or openmpi", text);
}

static void apply_setting(enum setting setting, const char *value)
{
    char variable[64], *text = setting_trim(value);
    struct format_error error;
    int64_t number;
    if (text && !setting_parse(setting, text, &number, &error))
        fail(2, "--%s: %s", help_flag(setting), error.text);
    snprintf(variable, sizeof variable, SETTING_PREFIX "%s", setting_descriptions[setting].name);
    unsetenv(variable); /* so that it comes last, after any in another letter case */
    setenv(variable, text ? text : "", 1);
    free(text);
}

static void answer_if_question(const char *flag)
{
    if (strcmp(flag, "-h") == 0 || strcmp(flag, "--help") == 0)
        help_print();
    else if (strcmp(flag, "--help-markdown") == 0)
        help_print_markdown();
    else if (strcmp(flag, "--list-functions") == 0)
        help_print_functions();
    else if (strcmp(flag, "--version") == 0)
        puts("tractor (PEAT) " PEAT_VERSION);
    else
        return;
    exit(0);
}

/* Returns the program's own words. */
static char **parse_flags(char **words, const char **flavour)
{
    for (; *words && **words == '-'; words++) {
        const char *flag = *words;
        if (strcmp(flag, "--") == 0)
            return words + 1;
        answer_if_question(flag);
        const char *name = strcmp(flag, "-i") == 0   ? "file"
                           : strcmp(flag, "-o") == 0 ? "dir"
                                                     : flag + strspn(flag, "-");
        size_t length = strcspn(name, "=");
        bool is_mpi = name_distance(name, length, "mpi") == 0;
        enum setting nearest, setting = setting_find(name, length, &nearest);
        if (setting == SET_COUNT && !is_mpi)
            fail(2, "%s is not a flag; the nearest is --%s, and --help lists them all", flag,
                 help_flag(nearest));
        const char *value = name[length] ? name + length + 1 : NULL;
        if (!value && !is_mpi && setting_descriptions[setting].type == TYPE_SWITCH)
            value = words[1] && (strcmp(words[1], "0") == 0 || strcmp(words[1], "1") == 0) ? *++words : "1";
        if (!value && !(value = *++words))
            fail(2, "%s needs a value", flag);
        if (is_mpi)
            *flavour = parse_flavour(value);
        else
            apply_setting(setting, value);
    }
    return words;
}

/* The loader splits LD_PRELOAD at spaces and colons, so such a folder is named through a descriptor. */
static void find_library_folder(char *folder, size_t size)
{
    char own[PATH_MAX];
    if (!realpath("/proc/self/exe", own))
        fail(1, "cannot find where it is installed: %s", strerror(errno));
    for (int level = 0; level < 2 && strrchr(own, '/'); level++)
        *strrchr(own, '/') = '\0';
    snprintf(folder, size, "%s/lib", own);
    if (strpbrk(folder, PRELOAD_SEPARATORS))
        snprintf(folder, size, "/proc/%ld/fd/%d", (long)getpid(), open(folder, O_PATH));
}

static void leave_to_collector(const char *problem)
{
    (void)problem;
}

/* The collector names a layer whose library is missing. GCC's OpenMP runtime has no OMPT, so LLVM's, which
 * also has its entry points, goes before it. */
static void add_layers(FILE *list, const char *folder, const char *command)
{
    settings_load(leave_to_collector);
    int64_t layers = settings[SET_LAYERS].number;
    for (int layer = 0; layer < OPTIONAL_COUNT; layer++) {
        char path[PATH_MAX + 64];
        snprintf(path, sizeof path, "%s/peat/" LAYER_LIBRARY, folder, optional_layers[layer].library);
        if (layers >> layer & 1 && access(path, R_OK) == 0)
            fprintf(list, ":%s", path);
    }
    if (layers >> OPTIONAL_OPENMP & 1 && !choose_has_ompt(command) && access(OPENMP_RUNTIME, R_OK) == 0)
        fputs(":" OPENMP_RUNTIME, list);
}

/* With no flavour both collectors are loaded, and the one that fits the program's MPI records. The program's
 * own preloads stay first, as a sanitizer's runtime demands. */
static void preload(const char *flavour, const char *command)
{
    char folder[PATH_MAX + 8], *list;
    size_t size, loaded = 0;
    find_library_folder(folder, sizeof folder);
    FILE *stream = open_memstream(&list, &size);
    if (!stream)
        fail(1, "%s", strerror(errno));
    for (const char *rest = getenv("LD_PRELOAD"); rest && *(rest += strspn(rest, PRELOAD_SEPARATORS));) {
        size_t length = strcspn(rest, PRELOAD_SEPARATORS);
        if (!memmem(rest, length, "libtractor.", strlen("libtractor.")))
            fprintf(stream, "%.*s:", (int)length, rest);
        rest += length;
    }
    for (size_t i = 0; i < sizeof flavours / sizeof *flavours; i++) {
        char path[sizeof folder + 32];
        snprintf(path, sizeof path, "%s/libtractor.%s.so", folder, flavours[i]);
        if ((!flavour || strcmp(flavour, flavours[i]) == 0) && access(path, R_OK) == 0)
            fprintf(stream, "%s%s", loaded++ ? ":" : "", path);
    }
    add_layers(stream, folder, command);
    fclose(stream);
    if (!loaded)
        fail(1, "%s has no libtractor.%s.so; build PEAT where that MPI's mpicc is found", folder,
             flavour ? flavour : "*");
    setenv("LD_PRELOAD", list, 1);
    free(list);
}

int main(int argc, char **argv)
{
    const char *flavour = NULL;
    char **program = parse_flags(argv + (argc > 0), &flavour);
    if (!*program)
        fail(2, "name the program, as in: mpiexec -n 4 tractor ./app; --help has more");
    preload(flavour ? flavour : choose_flavour(*program), *program);
    execvp(*program, program);
    /* mpiexec also looks in the current folder. */
    if (errno == ENOENT && !strchr(*program, '/'))
        execv(*program, program);
    fail(errno == ENOENT ? 127 : 126, "%s: %s", *program, strerror(errno));
}
