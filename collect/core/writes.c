#include "collect/core/writes.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

size_t total_size(const struct iovec *parts, int count)
{
    size_t size = 0;
    for (int i = 0; i < count; i++)
        size += parts[i].iov_len;
    return size;
}

/* A write past the file size limit would raise SIGXFSZ, so it is not tried. */
int write_at(int file, const void *data, size_t size, size_t offset)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + size > limit.rlim_cur)
        return EFBIG;
    for (size_t done = 0; done < size;) {
        ssize_t written = pwrite(file, (const char *)data + done, size - done, (off_t)(offset + done));
        if (written < 0 && errno != EINTR)
            return errno;
        done += written > 0 ? (size_t)written : 0;
    }
    return 0;
}

int tail_append(struct live_head *head, int journal, const struct iovec *parts, int count)
{
    uint64_t end = head->journal_size;
    for (const struct iovec *part = parts; part < parts + count; part++) {
        for (size_t done = 0; done < part->iov_len;) {
            size_t room = JOURNAL_TAIL - end % JOURNAL_TAIL, left = part->iov_len - done;
            size_t size = left < room ? left : room;
            memcpy(head->tail + end % JOURNAL_TAIL, (const char *)part->iov_base + done, size);
            done += size;
            end += size;
            int failure = size == room ? write_at(journal, head->tail, JOURNAL_TAIL, end - JOURNAL_TAIL) : 0;
            if (failure)
                return failure;
        }
    }
    __atomic_store_n(&head->journal_size, end, __ATOMIC_RELEASE);
    return 0;
}

int tail_write(const struct live_head *head, int journal)
{
    if (head->flags & HEADER_STOPPED)
        return 0; /* an append that failed may have run over the tail */
    size_t size = head->journal_size % JOURNAL_TAIL;
    return write_at(journal, head->tail, size, head->journal_size - size);
}
