#include "collect/core/command.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool command_find(char *path, size_t size, const char *command)
{
    snprintf(path, size, "%s", command);
    if (strchr(command, '/'))
        return access(path, X_OK) == 0;
    for (const char *folders = getenv("PATH"); folders && *folders; folders += strspn(folders, ":")) {
        int length = (int)strcspn(folders, ":");
        snprintf(path, size, "%.*s/%s", length, folders, command);
        if (access(path, X_OK) == 0)
            return true;
        folders += length;
    }
    return false;
}
