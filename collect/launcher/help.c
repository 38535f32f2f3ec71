#include "collect/launcher/help.h"

#include <ctype.h>
#include <stdio.h>

#include "function_list.h"

static const char *const placeholders[] = {[TYPE_SWITCH] = "[=0|1]",        [TYPE_NUMBER] = "=N",
                                           [TYPE_NAME] = "=MASK",           [TYPE_PATH] = "=PATH",
                                           [TYPE_FUNCTIONS] = "=FUNCTIONS", [TYPE_LEVELS] = "=LEVELS",
                                           [TYPE_SIZES] = "=SIZES",         [TYPE_LIST] = "=LIST",
                                           [TYPE_LAYERS] = "=LAYERS"};

const char *help_flag(enum setting setting)
{
    static char flag[64];
    snprintf(flag, sizeof flag, "%s", setting_descriptions[setting].name);
    for (char *letter = flag; *letter; letter++)
        *letter = (char)(*letter == '_' ? '-' : tolower((unsigned char)*letter));
    return flag;
}

void help_print(void)
{
    puts("usage: mpiexec -n N tractor [FLAG...] PROGRAM [ARGUMENT...]\n\n"
         "Traces an unmodified MPI program, to one file for each rank. Then run pmat or mat.\n\n"
         "  -i MASK, -o PATH\n      The same as --file and --dir.\n"
         "  --mpi=mpich|openmpi\n      The collector to load. MVAPICH and Intel MPI use mpich. Default: "
         "found.\n"
         "  --list-functions\n      Print the id, name and group of each MPI function.\n"
         "  -h, --help, --version\n\n"
         "Each flag below is also a variable: --calls-limit is " SETTING_PREFIX
         "CALLS_LIMIT. The flag wins.\n"
         "FUNCTIONS is a list of names in any case, globs, ids and groups (p2p, collective, rma, io).\n");
    for (int setting = 0; setting < SET_COUNT; setting++) {
        const struct setting_description *about = &setting_descriptions[setting];
        printf("  --%s%s\n      %s%s%s\n", help_flag(setting), placeholders[about->type], about->help,
               *about->initial ? " Default: " : "", about->initial);
    }
}

void help_print_markdown(void)
{
    puts("| `" SETTING_PREFIX "` | flag | default | effect |\n|---|---|---|---|");
    for (int setting = 0; setting < SET_COUNT; setting++) {
        const struct setting_description *about = &setting_descriptions[setting];
        const char *quote = *about->initial ? "`" : "";
        printf("| `%s` | `--%s%s` | %s%s%s | %s |\n", about->name, help_flag(setting),
               about->type == TYPE_SWITCH ? "" : placeholders[about->type], quote, about->initial, quote,
               about->help);
    }
}

void help_print_functions(void)
{
#define DESCRIBE(id, name, group) {name, group},
    static const char *const functions[][2] = {MPI_FUNCTIONS(DESCRIBE)};
    for (size_t id = 0; id < sizeof functions / sizeof *functions; id++)
        printf("%4zu  %-36s %s\n", id, functions[id][0], functions[id][1]);
}
