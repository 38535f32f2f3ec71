#include "pmat/convert/files.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>

#include "analyses/support/tool.h"

char *staging_new(const char *folder, GError **error)
{
    g_autofree char *staging = g_build_filename(folder, ".tconv-XXXXXX", NULL);
    if (g_mkdir_with_parents(folder, 0777) == 0 && g_mkdtemp(staging))
        return g_steal_pointer(&staging);
    tool_error_set(error, "%s: cannot write there: %s", folder, g_strerror(errno));
    return NULL;
}

void staging_free(char *staging)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(paths, staging);
    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        g_autoptr(GDir) folder = g_file_test(path, G_FILE_TEST_IS_SYMLINK) ? NULL : g_dir_open(path, 0, NULL);
        for (const char *name; folder && (name = g_dir_read_name(folder));)
            g_ptr_array_add(paths, g_build_filename(path, name, NULL));
    }
    for (guint i = paths->len; i-- > 0;)
        g_remove(paths->pdata[i]);
}

void staging_hide(const char *staging, GError **error)
{
    if (!staging || !error || !*error)
        return;
    g_autofree char *name = g_path_get_basename(staging), *part = g_strconcat(G_DIR_SEPARATOR_S, name, NULL);
    GString *message = g_string_new((*error)->message);
    g_string_replace(message, part, "", 0);
    g_free((*error)->message);
    (*error)->message = g_string_free(message, FALSE);
}

bool file_rename(const char *from, const char *to, GError **error)
{
    return g_rename(from, to) == 0 || tool_fail(error, "%s: cannot replace it: %s", to, g_strerror(errno));
}

static bool seek(struct scratch *scratch, uint64_t offset)
{
    if (!scratch->file) {
        g_autofree char *path = g_build_filename(scratch->staging, "scratch", NULL);
        if (!(scratch->file = g_fopen(path, "w+b")))
            return false;
        setvbuf(scratch->file, NULL, _IONBF, 0);
    }
    return fseeko(scratch->file, (off_t)offset, SEEK_SET) == 0;
}

void scratch_write(struct scratch *scratch, uint64_t offset, const void *data, size_t size)
{
    if (!scratch->failure && !(seek(scratch, offset) && fwrite(data, 1, size, scratch->file) == size))
        scratch->failure = errno ? errno : EIO;
}

void scratch_read(struct scratch *scratch, uint64_t offset, void *data, size_t size)
{
    if (!scratch->failure && !(seek(scratch, offset) && fread(data, 1, size, scratch->file) == size))
        scratch->failure = errno ? errno : EIO;
    if (scratch->failure)
        memset(data, 0, size);
}

bool scratch_check(const struct scratch *scratch, GError **error)
{
    return !scratch->failure || tool_fail(error, "%s: cannot use a scratch file: %s", scratch->staging,
                                          g_strerror(scratch->failure));
}

void scratch_close(struct scratch *scratch)
{
    g_clear_pointer(&scratch->file, fclose);
}
