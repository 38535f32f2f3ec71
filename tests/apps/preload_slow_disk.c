/* A stand-in for a slow disk: each pread of a thread other than the first takes 1 ms more. */
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

ssize_t pread(int descriptor, void *data, size_t size, off_t offset)
{
    if (gettid() != getpid())
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    return syscall(SYS_pread64, descriptor, data, size, offset);
}
