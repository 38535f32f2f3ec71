/* The files that tconv writes: results, which get their name only when they are whole, and scratch space. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* A new hidden folder inside `folder`, which is made if need be. Results are put together there. */
char *staging_new(const char *folder, GError **error);

/* Removes the folder, with what is left in it, and frees its name. */
void staging_free(char *staging);

/* Takes the folder's name out of the paths in an error, if there is one, so that they name the results. */
void staging_hide(const char *staging, GError **error);

typedef char Staging;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Staging, staging_free)

bool file_rename(const char *from, const char *to, GError **error);

/* A file in a staging folder, made at the first write. Initialise `staging` and zero the rest. */
struct scratch {
    const char *staging;
    FILE *file;
    int failure; /* the first errno; what is read after it is zeros */
};

void scratch_write(struct scratch *scratch, uint64_t offset, const void *data, size_t size);
void scratch_read(struct scratch *scratch, uint64_t offset, void *data, size_t size);
bool scratch_check(const struct scratch *scratch, GError **error);
void scratch_close(struct scratch *scratch);
