/* The report on a run, from the summary tables of its matched file. It reads no events. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

/* ns: the costs of a run that deadlocks sooner than this are noise, and are not shown. */
#define REPORT_BRIEF_RUN 1000000000

/* One screen of text. */
bool report_print(const char *matched_path, FILE *file, GError **error);

/* The same for scripts. */
bool report_print_json(const char *matched_path, FILE *file, GError **error);
