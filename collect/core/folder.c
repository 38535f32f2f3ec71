#include "collect/core/folder.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "collect/core/launch.h"
#include "collect/core/settings.h"
#include "collect/format/names.h"

int folder_make(char *absolute, size_t size, const char *path)
{
    while (strncmp(path, "./", 2) == 0)
        path += 2 + strspn(path + 2, "/");
    bool here = !*path || strcmp(path, ".") == 0;
    int length = snprintf(absolute, size, "%s%s%s", *path == '/' ? "" : launch_folder(),
                          *path == '/' || here ? "" : "/", here ? "" : path);
    if ((size_t)length >= size)
        return ENAMETOOLONG;
    while (length > 1 && absolute[length - 1] == '/')
        absolute[--length] = '\0';
    if (access(absolute, F_OK) == 0)
        return 0;
    for (char *slash = absolute; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(absolute, 0777);
        *slash = '/';
    }
    return mkdir(absolute, 0777) == 0 || errno == EEXIST ? 0 : errno;
}

/* Over a network, a dirty mapping costs traffic and locks, or is lost with the node. With copy-on-write, a
 * store needs new blocks, and is SIGBUS once the disk is full. */
static bool is_unfit_for_mappings(const char *folder)
{
    static const uint32_t types[] = {0x6969 /* NFS */,
                                     0x0bd00bd0 /* Lustre */,
                                     0x47504653 /* GPFS */,
                                     0x19830326 /* BeeGFS */,
                                     0xaad7aaea /* PanFS */,
                                     0x00c36400 /* Ceph */,
                                     0x65735546 /* FUSE */,
                                     0xff534d42 /* CIFS */,
                                     0xfe534d42 /* SMB2 */,
                                     0x18031977 /* Weka */,
                                     0x3e3f /* DVS */,
                                     0x9123683e /* Btrfs */,
                                     0x2fc12fc1 /* ZFS */};
    struct statfs status;
    if (statfs(folder, &status) != 0)
        return false;
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if ((uint32_t)status.f_type == types[i])
            return true;
    return false;
}

const char *folder_for_mappings(const char *trace_folder)
{
    static char chosen[sizeof((struct trace_setting *)0)->value];
    if (settings[SET_TMP_DIR].given) {
        folder_make(chosen, sizeof chosen, settings[SET_TMP_DIR].text); /* a failure shows on opening */
        struct stat own, other;
        bool same = stat(chosen, &own) == 0 && stat(trace_folder, &other) == 0 &&
                    own.st_dev == other.st_dev && own.st_ino == other.st_ino;
        return same ? NULL : chosen;
    }
    if (!is_unfit_for_mappings(trace_folder))
        return NULL;
    return access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp";
}

void folder_retire_earlier_run(const char *stem, int rank, int size)
{
    char path[NAME_SIZE + 32];
    /* The earlier run may have had more ranks. */
    long earlier = rank;
    do {
        snprintf(path, sizeof path, "%s.%ld.h5", stem, earlier);
        earlier += size;
    } while (names_move_aside(path) == 0 || earlier == (long)rank + size);
    snprintf(path, sizeof path, "%s.summary.csv", stem);
    if (rank == 0)
        names_move_aside(path);
}
