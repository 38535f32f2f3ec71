/* Writes to the journal and the live file, which never signal the traced program. All return 0 or errno. */
#pragma once

#include <sys/uio.h>

#include "collect/format/journal.h"

size_t total_size(const struct iovec *parts, int count);

int write_at(int file, const void *data, size_t size, size_t offset);

/* Adds whole entries to the journal's tail, which goes to the file each time that it is full. */
int tail_append(struct live_head *head, int journal, const struct iovec *parts, int count);

/* Makes the file whole without its tail. */
int tail_write(const struct live_head *head, int journal);
