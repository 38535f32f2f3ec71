#include "collect/mpi/spawn.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "collect/core/command.h"
#include "collect/core/finish.h"
#include "collect/core/folder.h"
#include "collect/core/settings.h"
#include "collect/mpi/communicators.h"

#define OPTION_SIZE 4200
#define MAX_OPTIONS (SET_COUNT + 2)

struct rewritten {
    char launcher[NAME_SIZE];
    char options[MAX_OPTIONS][OPTION_SIZE];
    char *pointers[]; /* the commands, their argument lists, and the lists' words */
};

static size_t count_words(char *const *words)
{
    size_t count = 0;
    while (words && words[count])
        count++;
    return count;
}

static size_t write_options(struct rewritten *result)
{
    char folder[NAME_SIZE / 2];
    size_t count = 0;
    folder_make(folder, sizeof folder, settings[SET_DIR].text);
    for (int setting = 0; setting < SET_COUNT; setting++)
        if (settings[setting].given || setting == SET_DIR)
            snprintf(result->options[count++], OPTION_SIZE, "--%s=%s", setting_descriptions[setting].name,
                     setting == SET_DIR ? folder : settings[setting].text);
    strcpy(result->options[count++], "--mpi=" FLAVOUR);
    strcpy(result->options[count++], "--");
    return count;
}

void spawn_through_launcher(struct mpi_call *call)
{
    const struct comm *comm = call_find_comm(call);
    if (!comm || comm->stored.position != ARGUMENT(call, int, ROLE_ROOT))
        return;
    bool several = call_has(call, ROLE_COUNT);
    int count = several ? ARGUMENT(call, int, ROLE_COUNT) : 1;
    word *command_place = call_argument(call, ROLE_COMMAND),
         *list_place = call_argument(call, ROLE_ARGUMENTS);
    char **commands = several ? (char **)*command_place : (char **)command_place;
    char ***lists = several ? (char ***)*list_place : (char ***)list_place;
    size_t words = 0;
    for (int i = 0; i < count; i++) {
        /* A command that might not be found is left alone, so that MPI reports it as it would have. */
        char path[NAME_SIZE];
        if (!commands || !commands[i] || !command_find(path, sizeof path, commands[i]))
            return;
        words += 2 + MAX_OPTIONS + 2 + count_words(lists ? lists[i] : NULL);
    }
    struct rewritten *result = call->memory = calloc(1, sizeof *result + words * sizeof(char *));
    if (!words || !result || !installed_path(result->launcher, sizeof result->launcher, "bin/tractor") ||
        access(result->launcher, X_OK) != 0)
        return;
    size_t options = write_options(result);
    char **new_commands = result->pointers, **new_lists = new_commands + count, **next = new_lists + count;
    for (int i = 0; i < count; i++) {
        new_commands[i] = result->launcher;
        new_lists[i] = (char *)next;
        for (size_t option = 0; option < options; option++)
            *next++ = result->options[option];
        *next++ = commands[i];
        for (char **argument = lists ? lists[i] : NULL; argument && *argument; argument++)
            *next++ = *argument;
        next++;
    }
    *command_place = several ? (word)new_commands : (word)new_commands[0];
    *list_place = several ? (word)new_lists : (word)new_lists[0];
}
