/* Whole writes, which never signal the traced program. */
#pragma once

#include <stddef.h>
#include <sys/uio.h>

size_t total_size(const struct iovec *parts, int count);

/* Uses up `parts`. Returns 0 or errno. */
int write_at(int file, struct iovec *parts, int count, size_t offset);
