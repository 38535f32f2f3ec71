/* Reads the files that libompstat.so writes, one for each process. */
#pragma once

#include "analyses/openmp_balance.h"
#include "analyses/symbols.h"

/* A construct at one place in the source. */
struct stat_region {
    char *construct, *place, *symbol;
    struct matched_openmp_region sum; /* of each process's balance; `count` is of all threads */
    GArray *threads; /* struct matched_openmp_thread, with the number of the file as the rank */
};

struct stat_files {
    struct symbols *symbols;
    GPtrArray *regions;
    GHashTable *by_name;
    int count;
};

struct stat_files stat_files_new(const char *const *symbol_folders);
void stat_files_free(struct stat_files *files);
bool stat_files_read(struct stat_files *files, const char *path, GError **error);

/* After the last file: fills in the sums, and puts the regions with the most time first. */
void stat_files_finish(struct stat_files *files);
