#include "collect/format/names.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "collect/format/schema.h"

void names_stamp(char *stamp, size_t size, int64_t seconds, uint64_t unique)
{
    time_t time = (time_t)seconds;
    struct tm date = {0};
    gmtime_r(&time, &date);
    size_t length = strftime(stamp, size, "%Y%m%dT%H%M%SZ", &date);
    snprintf(stamp + length, size - length, "-%" PRIu64, unique);
}

static const char *skip_digits(const char *text)
{
    return text + strspn(text, "0123456789");
}

/* Returns the text after ".STAMP", or all of it if it has none. */
static const char *skip_stamp(const char *text)
{
    const char *rest = text;
    for (const char *separator = ".TZ-"; *separator; separator++) {
        if (*rest != *separator)
            return text;
        rest = skip_digits(rest + 1);
    }
    return rest;
}

bool names_parse(const char *name, const char *mask, int *rank)
{
    size_t length = strlen(mask);
    if (strncmp(name, mask, length) != 0 || name[length] != '.' || !isdigit((unsigned char)name[length + 1]))
        return false;
    char *end;
    long number = strtol(name + length + 1, &end, 10);
    const char *extension = skip_stamp(end);
    *rank = (int)number;
    return number < TRACE_MAX_RANKS && (strcmp(extension, ".h5") == 0 || strcmp(extension, ".journal") == 0);
}

bool names_is_journal(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && strcmp(dot, ".journal") == 0;
}

void names_of_finished(char *result, size_t size, const char *journal)
{
    const char *end = strrchr(journal, '.'), *stamp = end;
    while (stamp > journal && *--stamp != '.')
        continue;
    snprintf(result, size, "%.*s.h5", (int)((skip_stamp(stamp) == end ? stamp : end) - journal), journal);
}

void names_with_extension(char *result, size_t size, const char *path, const char *extension)
{
    snprintf(result, size, "%.*s.%s", (int)(strrchr(path, '.') - path), path, extension);
}

int names_move_aside(const char *path)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return errno;
    char stamp[64], extension[96], target[NAME_SIZE];
    /* Two runs that move files at once start from different inodes, so neither replaces the other's. */
    uint64_t unique = status.st_ino;
    do {
        names_stamp(stamp, sizeof stamp, status.st_mtime, unique++);
        snprintf(extension, sizeof extension, "%s%s", stamp, strrchr(path, '.'));
        names_with_extension(target, sizeof target, path, extension);
    } while (access(target, F_OK) == 0);
    return rename(path, target) == 0 ? 0 : errno;
}

int names_publish(const char *temporary, const char *path)
{
    for (;;) {
        int failure = names_move_aside(path);
        if (failure && failure != ENOENT)
            return failure;
        /* Unlike rename, link never replaces the file of a run that ends at the same moment. */
        if (link(temporary, path) == 0)
            return unlink(temporary) == 0 ? 0 : errno;
        if (errno != EEXIST) /* a file system without hard links */
            return rename(temporary, path) == 0 ? 0 : errno;
    }
}
