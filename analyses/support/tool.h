/* What all the command-line tools share: their common options, and how they report a failure. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <stdio.h>

#include "collect/format/error.h"

/* -1, 0 or 1, for sorting. */
#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

static inline int compare_int32(const void *left, const void *right)
{
    return COMPARE(*(const int32_t *)left, *(const int32_t *)right);
}

static inline int compare_double(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

#define TOOL_ERROR tool_error_quark()
GQuark tool_error_quark(void);

void tool_error_set(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Set the error and are false, for `return tool_fail(...)`. */
#define tool_fail(...) (tool_error_set(__VA_ARGS__), false)
#define tool_fail_format(error, cause) tool_fail(error, "%s", (cause)->text)

/* Prints "NAME: message" on stderr, and returns the exit status 1. */
int tool_complain(const GError *error);

/* The same for a remark, such as a run's note. Each line gets the name; NULL prints nothing. */
void tool_note(const char *lines);

/* Fails if anything printed to the file was lost, as on a full disk. */
bool tool_flush(FILE *file, GError **error);

/* A file in this folder that has no name, and so goes with the process. Returns its descriptor, or -1 and
 * errno. */
int tool_open_unnamed(const char *folder);

struct tool {
    const char *name;
    const char *parameters;      /* for the usage line, or NULL if it takes none */
    const char *summary;         /* for --help */
    const char *output;          /* the default of -o, or NULL if it has no -o */
    const GOptionEntry *entries; /* its own options */
    bool silent;                 /* --help and --version print nothing: for all processes but the first */
};

/* The strings last as long as the process. */
struct tool_options {
    const char *mask, *input, *output; /* -i/--input, -w/--work-dir, -o/--output; -i may include a folder */
    char **arguments;                  /* the rest, ending with NULL */
    bool answered;                     /* --help or --version was given, and there is nothing more to do */
};

bool tool_parse(const struct tool *tool, int argc, char **argv, struct tool_options *options, GError **error);

/* Fails if any is left, with the advice to use -i and -w. */
bool tool_refuse_arguments(char *const *arguments, GError **error);

/* Sets the mask and input folder from MASK, FOLDER/MASK, FOLDER/ or a rank's file, within `folder`. */
void tool_split_input(const char *given, const char *folder, struct tool_options *options);

/* The path of the matched file: the first argument or -i if it names one, else MASK.trace.h5 in the input
 * folder or its out/. The caller frees it. */
char *tool_find_matched(const struct tool_options *options, GError **error);
