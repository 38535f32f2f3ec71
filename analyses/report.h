/* The report on a run, from the summary tables of its matched file. It reads no events. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

/* One screen of text. */
bool report_print(const char *matched_path, FILE *file, GError **error);

/* The same for scripts. */
bool report_print_json(const char *matched_path, FILE *file, GError **error);
