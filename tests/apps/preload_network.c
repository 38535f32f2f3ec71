/* A stand-in for a network file system: a folder named "network" claims to be on NFS. */
#include <dlfcn.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

int statfs(const char *path, struct statfs *status)
{
    int result = ((__typeof__(statfs) *)dlsym(RTLD_NEXT, "statfs"))(path, status);
    if (result == 0 && strstr(path, "/network"))
        status->f_type = NFS_SUPER_MAGIC;
    return result;
}
