#include "analyses/symbols.h"

#include <inttypes.h>
#include <string.h>

#include "analyses/support/text.h"
#include "analyses/symbols_module.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

/* A module as recorded. All ranks ask for the same few addresses, so the answers are kept. */
struct known_module {
    struct symbols_module *opened; /* NULL if its build was not found */
    GHashTable *places;
};

struct known_place {
    uint64_t offset;
    struct place place;
};

struct symbols {
    GPtrArray *folders;
    GString *debug_path, *warnings;
    GHashTable *modules;
    GStringChunk *strings;
};

static void free_module(void *data)
{
    struct known_module *module = data;
    if (module->opened)
        symbols_module_close(module->opened);
    g_hash_table_unref(module->places);
    g_free(module);
}

struct symbols *symbols_new(const char *const *folders)
{
    g_unsetenv("DEBUGINFOD_URLS"); /* or libdw would ask the network for each module without debug data */
    struct symbols *symbols = g_new(struct symbols, 1);
    *symbols = (struct symbols){g_ptr_array_new_with_free_func(g_free),
                                g_string_new(":.debug:" SYSTEM_DEBUG_FOLDER), g_string_new(NULL),
                                g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_module),
                                g_string_chunk_new(4096)};
    for (; folders && *folders; folders++) {
        char *folder = g_canonicalize_filename(*folders, NULL);
        g_ptr_array_add(symbols->folders, folder);
        g_string_append_printf(symbols->debug_path, ":%s", folder);
        if (!g_file_test(folder, G_FILE_TEST_IS_DIR))
            g_string_append_printf(symbols->warnings, "--symbols: %s is not a folder\n",
                                   text_printable(*folders).text);
    }
    g_ptr_array_add(symbols->folders, g_strdup(SYSTEM_DEBUG_FOLDER));
    return symbols;
}

void symbols_free(struct symbols *symbols)
{
    if (!symbols)
        return;
    g_ptr_array_unref(symbols->folders);
    g_string_free(symbols->debug_path, TRUE);
    g_string_free(symbols->warnings, TRUE);
    g_hash_table_unref(symbols->modules);
    g_string_chunk_free(symbols->strings);
    g_free(symbols);
}

/* The folders given come first, since they may hold the unstripped copy of an installed program. */
static GPtrArray *list_candidates(const struct symbols *symbols, const struct trace_module *module)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *name = g_path_get_basename(module->path);
    for (size_t i = 0; i < symbols->folders->len; i++) {
        const char *folder = symbols->folders->pdata[i];
        if (i + 1 == symbols->folders->len)
            g_ptr_array_add(paths, g_strdup(module->path));
        g_ptr_array_add(paths, g_strdup_printf("%s/%s.debug", folder, name));
        g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
        g_ptr_array_add(paths, g_build_filename(folder, module->path, NULL));
        if (strlen(module->build_id) > 2)
            g_ptr_array_add(paths, g_strdup_printf("%s/.build-id/%.2s/%s.debug", folder, module->build_id,
                                                   module->build_id + 2));
    }
    return paths;
}

static struct symbols_module *open_module(struct symbols *symbols, const struct trace_module *module)
{
    g_autoptr(GPtrArray) paths = list_candidates(symbols, module);
    for (size_t i = 0; i < paths->len; i++) {
        struct symbols_module *opened =
            symbols_module_open(paths->pdata[i], module, symbols->debug_path->str);
        if (opened)
            return opened;
    }
    g_autofree char *path = text_printable_copy(module->path);
    g_string_append_printf(
        symbols->warnings,
        "%s %s, so its call sites have no names or lines; give the folder of the build that "
        "was traced with --symbols DIR\n",
        path, g_file_test(module->path, G_FILE_TEST_EXISTS) ? "was rebuilt since the run" : "is missing");
    return NULL;
}

/* NULL if there is nothing to look in. */
static struct known_module *find_module(struct symbols *symbols, const struct trace_module *module)
{
    if (!module || !module->path[0])
        return NULL;
    g_autofree char *key = g_strdup_printf("%s %" PRId64 " %" PRId64 " %s", module->build_id, module->size,
                                           module->modified, module->path);
    struct known_module *known = g_hash_table_lookup(symbols->modules, key);
    if (!known) {
        known = g_new(struct known_module, 1);
        *known = (struct known_module){open_module(symbols, module),
                                       g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL)};
        g_hash_table_insert(symbols->modules, g_steal_pointer(&key), known);
    }
    return known->opened ? known : NULL;
}

static const char *keep(struct symbols *symbols, char *text)
{
    const char *kept = g_string_chunk_insert_const(symbols->strings, text ? text : "");
    g_free(text);
    return kept;
}

struct place symbols_place(struct symbols *symbols, const struct trace_module *module, uint64_t offset)
{
    struct known_module *known = find_module(symbols, module);
    if (!known)
        return (struct place){"", "", 0};
    struct known_place *entry = g_hash_table_lookup(known->places, &offset);
    if (!entry) {
        uint64_t call = offset - 1; /* the return address may be on the next line */
        entry = g_new0(struct known_place, 1);
        entry->offset = offset;
        entry->place.symbol = keep(symbols, symbols_module_function(known->opened, call, true));
        entry->place.file = keep(symbols, symbols_module_source(known->opened, call, &entry->place.line));
        g_hash_table_add(known->places, entry);
    }
    return entry->place;
}

const char *symbols_function(struct symbols *symbols, const struct trace_module *module, uint64_t offset)
{
    struct known_module *known = find_module(symbols, module);
    char *name = known ? symbols_module_function(known->opened, offset, false) : NULL;
    g_autofree char *file = g_path_get_basename(module && module->path[0] ? module->path : "?");
    return keep(symbols, name ? name : g_strdup_printf("%s+0x%" PRIx64, file, offset));
}

const char *symbols_warnings(const struct symbols *symbols)
{
    return symbols->warnings->str;
}
