#include "analyses/ctt/spool.h"

#include <errno.h>

#include "analyses/support/tool.h"

#define MAX_HELD (8U << 20)

struct piece {
    fpos_t position;
    guint size;
};

static bool fail(GError **error)
{
    return tool_fail(error,
                     "cannot use a temporary file in %s: %s; set TMPDIR, or ask for less with -r or -f",
                     g_get_tmp_dir(), g_strerror(errno));
}

/* Unlike tmpfile, this follows TMPDIR. */
static FILE *open_unnamed(void)
{
    int descriptor = tool_open_unnamed(g_get_tmp_dir());
    return descriptor < 0 ? NULL : fdopen(descriptor, "w+b");
}

static bool move_to_file(struct spool *spool, GError **error)
{
    if (!spool->file && !(spool->file = open_unnamed()))
        return fail(error);
    for (size_t i = 0; i < spool->lists->len; i++) {
        struct spool_list *list = spool->lists->pdata[i];
        struct piece piece = {.size = list->held->len};
        if (piece.size == 0)
            continue;
        if (fgetpos(spool->file, &piece.position) != 0 ||
            fwrite(list->held->data, piece.size, 1, spool->file) != 1)
            return fail(error);
        g_array_append_val(list->pieces, piece);
        g_byte_array_unref(list->held);
        list->held = g_byte_array_new();
    }
    spool->held = 0;
    return fflush(spool->file) == 0 || fail(error);
}

bool spool_add(struct spool *spool, struct spool_list *list, const void *row, size_t size, GError **error)
{
    if (!spool->lists)
        spool->lists = g_ptr_array_new();
    if (!list->held) {
        *list = (struct spool_list){g_byte_array_new(), g_array_new(FALSE, FALSE, sizeof(struct piece))};
        g_ptr_array_add(spool->lists, list);
    }
    g_byte_array_append(list->held, row, (guint)size);
    spool->held += size;
    return spool->held < MAX_HELD || move_to_file(spool, error);
}

GByteArray *spool_read(struct spool *spool, const struct spool_list *list, GError **error)
{
    g_autoptr(GByteArray) rows = g_byte_array_new();
    for (size_t i = 0; list->pieces && i < list->pieces->len; i++) {
        const struct piece *piece = &g_array_index(list->pieces, struct piece, i);
        guint first = rows->len;
        g_byte_array_set_size(rows, first + piece->size);
        if (fsetpos(spool->file, &piece->position) != 0 ||
            fread(rows->data + first, piece->size, 1, spool->file) != 1) {
            fail(error);
            return NULL;
        }
    }
    if (list->held && list->held->len)
        g_byte_array_append(rows, list->held->data, list->held->len);
    return g_steal_pointer(&rows);
}

void spool_clear(struct spool *spool)
{
    for (size_t i = 0; spool->lists && i < spool->lists->len; i++) {
        struct spool_list *list = spool->lists->pdata[i];
        g_byte_array_unref(list->held);
        g_array_unref(list->pieces);
    }
    g_clear_pointer(&spool->lists, g_ptr_array_unref);
    g_clear_pointer(&spool->file, fclose);
}
