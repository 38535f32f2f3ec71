/* A stand-in for a network file system: a folder named "network" claims to be on NFS, and one named "btrfs"
 * on that. Nothing waits for the real disk, which may be busy. */
#include <dlfcn.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

int statfs(const char *path, struct statfs *status)
{
    int result = ((__typeof__(statfs) *)dlsym(RTLD_NEXT, "statfs"))(path, status);
    if (result == 0 && strstr(path, "/network"))
        status->f_type = NFS_SUPER_MAGIC;
    if (result == 0 && strstr(path, "/btrfs"))
        status->f_type = BTRFS_SUPER_MAGIC;
    return result;
}

int fdatasync(int file)
{
    (void)file;
    return 0;
}
