/* What tractor prints from the tables of settings and functions. */
#pragma once

#include "collect/core/settings.h"

/* The flag of a setting, without its dashes, such as "calls-limit". Valid until the next call. */
const char *help_flag(enum setting setting);

void help_print(void);

/* The table in docs/settings.md. */
void help_print_markdown(void);

void help_print_functions(void);
