/* Finding a program as execvp does. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* False if `command` names no file that can be run. */
bool command_find(char *path, size_t size, const char *command);
