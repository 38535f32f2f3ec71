#include "collect/core/writes.h"

#include <errno.h>
#include <sys/resource.h>

size_t total_size(const struct iovec *parts, int count)
{
    size_t size = 0;
    for (int i = 0; i < count; i++)
        size += parts[i].iov_len;
    return size;
}

/* A write past the file size limit would raise SIGXFSZ, so it is not tried. */
int write_at(int file, struct iovec *parts, int count, size_t offset)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + total_size(parts, count) > limit.rlim_cur)
        return EFBIG;
    while (count) {
        ssize_t written = pwritev(file, parts, count, (off_t)offset);
        if (written < 0 && errno != EINTR)
            return errno;
        size_t done = written > 0 ? (size_t)written : 0;
        offset += done;
        for (; count && done >= parts->iov_len; count--)
            done -= parts++->iov_len;
        if (count)
            *parts = (struct iovec){(char *)parts->iov_base + done, parts->iov_len - done};
    }
    return 0;
}
