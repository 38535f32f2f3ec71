/* Reads the key files that people edit: profiles and regions. Unlike GKeyFile it keeps line numbers, takes
 * comments after a value, and ignores the spelling of keys. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

struct key_line {
    const char *section; /* as typed; NULL before the first */
    const char *key;     /* NULL on the line that begins a section */
    const char *value;
    int number;
};

/* The reader puts "FILE:LINE: " before an error. */
typedef bool key_handler(const struct key_line *line, void *data, GError **error);

bool key_file_read(const char *path, key_handler *handler, void *data, GError **error);
bool key_file_parse(const char *name, const char *text, key_handler *handler, void *data, GError **error);

/* Whether two words differ only in case, spaces, hyphens and underscores. */
bool key_equal(const char *typed, const char *word);

/* The index of `typed` in `words`, which ends with NULL. Else -1, and an error that lists the words. */
int key_choose(const char *what, const char *typed, const char *const *words, GError **error);

/* Appends "key = value", in quotes if the reader would need them. */
void key_append(GString *text, const char *key, const char *value);

/* Replaces a file, by rename. */
bool key_file_write(const char *path, const GString *text, GError **error);
