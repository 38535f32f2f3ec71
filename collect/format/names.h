/* The names of a trace's files. MASK.RANK.h5 is the latest finished one. Earlier ones, and the journals
 * and live files of running or killed ranks, have a dated stamp: MASK.RANK.STAMP.{h5,journal,live}. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DEFAULT_MASK "tractor_t"
#define NAME_SIZE 4352 /* a folder and a name */

/* "20270102T201500Z-1234". `unique` tells apart files of the same second. */
void names_stamp(char *stamp, size_t size, int64_t seconds, uint64_t unique);

/* True for a rank's HDF5 file or journal under this mask. */
bool names_parse(const char *name, const char *mask, int *rank);

bool names_is_journal(const char *path);

/* MASK.RANK.h5, from the path of the rank's journal. */
void names_of_finished(char *result, size_t size, const char *journal);

/* The same path with another extension, which is given without its dot. */
void names_with_extension(char *result, size_t size, const char *path, const char *extension);

/* Renames a file to a stamped name that is free. Returns 0, or errno: ENOENT if there was no file. */
int names_move_aside(const char *path);

/* Gives `temporary` the name `path`, after moving aside any file that has it. Returns 0 or errno. */
int names_publish(const char *temporary, const char *path);
