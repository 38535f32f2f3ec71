#include "analyses/support/column.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analyses/parallel/exchange.h"
#include "analyses/support/tool.h"

#define MAPPED_FROM ((size_t)2 << 20) /* a huge page */
#define MAX_FILES 512                 /* well within the usual limit on descriptors */

static struct {
    size_t limit, mapped, files;
    const char *folder;
} memory = {.limit = SIZE_MAX};

void columns_set_limit(size_t bytes, const char *folder)
{
    memory.limit = bytes / 2; /* the rest is for the libraries, the buffers, and the pages of the files */
    memory.folder = folder;
}

static const char *spill_folder(void)
{
    return memory.folder ? memory.folder : g_get_tmp_dir();
}

static G_NORETURN void fail_to_spill(int cause)
{
    exchange_abort("%s: cannot spill to it: %s; give another folder with --tmp, or raise --memory",
                   spill_folder(), g_strerror(cause));
}

static int open_spill_file(void)
{
    int file = tool_open_unnamed(spill_folder());
    if (file < 0)
        fail_to_spill(errno);
    memory.files++;
    return file;
}

/* The file is never sparse, since a full disk would then be a SIGBUS. */
static void extend_file(int file, size_t from, size_t to)
{
    int cause = posix_fallocate(file, (off_t)from, (off_t)(to - from));
    if (cause)
        fail_to_spill(cause);
}

void columns_run_out(void)
{
    exchange_abort("out of memory; use more nodes, or give a smaller --memory so that more spills to --tmp");
}

static void *checked(void *data)
{
    if (!data || data == MAP_FAILED)
        columns_run_out();
    return data;
}

static void move_to_mapping(struct column *column, size_t capacity, bool spills)
{
    int file = spills ? open_spill_file() : -1;
    if (spills)
        extend_file(file, 0, capacity);
    int kind = spills ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS;
    struct column moved = {checked(mmap(NULL, capacity, PROT_READ | PROT_WRITE, kind, file, 0)), column->size,
                           capacity, file + 1};
    if (!spills) {
        madvise(moved.data, capacity, MADV_HUGEPAGE);
        memory.mapped += capacity;
    }
    if (column->size)
        memcpy(moved.data, column->data, column->size);
    column_free(column);
    *column = moved;
}

void column_grow(struct column *column, size_t capacity)
{
    capacity = MAX(capacity, column->capacity + column->capacity / (column->file ? 4 : 1));
    if (capacity < MAPPED_FROM) {
        column->capacity = MAX(capacity, 64);
        column->data = checked(g_try_realloc(column->data, column->capacity));
        return;
    }
    capacity = (capacity + MAPPED_FROM - 1) / MAPPED_FROM * MAPPED_FROM;
    bool mapped = column->capacity >= MAPPED_FROM;
    bool spills = !column->file && memory.mapped + capacity > memory.limit && memory.files < MAX_FILES;
    if (!mapped || spills) {
        move_to_mapping(column, capacity, spills);
        return;
    }
    if (column->file)
        extend_file(column->file - 1, column->capacity, capacity);
    else
        memory.mapped += capacity - column->capacity;
    column->data = checked(mremap(column->data, column->capacity, capacity, MREMAP_MAYMOVE));
    column->capacity = capacity;
}

void column_free(struct column *column)
{
    if (column->capacity < MAPPED_FROM) {
        g_free(column->data);
    } else {
        munmap(column->data, column->capacity);
        if (column->file) {
            close(column->file - 1);
            memory.files--;
        } else {
            memory.mapped -= column->capacity;
        }
    }
    *column = (struct column){0};
}

void column_release_before(struct column *column, const void *place)
{
    if (column->capacity >= MAPPED_FROM)
        madvise(column->data, (size_t)((const char *)place - column->data) / MAPPED_FROM * MAPPED_FROM,
                MADV_DONTNEED);
}

void *column_zeros(struct column *column, size_t size)
{
    column_free(column);
    void *data = column_extend(column, size);
    return column->capacity < MAPPED_FROM ? memset(data, 0, size) : data;
}
