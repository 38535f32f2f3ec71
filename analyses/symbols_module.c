/* libdw's own look-ups scan a whole table for each address, miss Fortran's module procedures, and need
 * .debug_aranges, which clang omits. So the ranges of symbols, units and functions are indexed here. */
#include "analyses/symbols_module.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <glib/gstdio.h>
#include <stdlib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "analyses/support/tool.h"

struct range {
    uint64_t low, high;
    const char *name; /* of a symbol */
    Dwarf_Die entry;  /* of a unit or function */
};

struct symbols_module {
    char *debug_path;
    Dwfl_Callbacks callbacks;
    Dwfl *session;
    Dwfl_Module *module;
    GArray *symbols, *units;
    GHashTable *functions; /* of each unit, once needed */
    Dwarf_Addr bias;       /* from the debug file's addresses to the module's */
};

static bool is_recorded_build(Dwfl_Module *module, const char *path, const struct trace_module *recorded)
{
    GStatBuf status;
    if (!recorded->build_id[0]) /* a copy may keep only the seconds of the date */
        return g_stat(path, &status) == 0 && status.st_size == recorded->size &&
               status.st_mtime == recorded->modified / 1000000000;
    const unsigned char *bits;
    GElf_Addr address;
    int length = dwfl_module_build_id(module, &bits, &address);
    g_autoptr(GString) id = g_string_new(NULL);
    for (int i = 0; i < length; i++)
        g_string_append_printf(id, "%02x", bits[i]);
    return strcmp(id->str, recorded->build_id) == 0;
}

static int compare_ranges(const void *left, const void *right)
{
    return COMPARE(((const struct range *)left)->low, ((const struct range *)right)->low);
}

static struct range *find_range(GArray *ranges, uint64_t address)
{
    size_t low = 0, high = ranges->len;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (g_array_index(ranges, struct range, middle).low <= address)
            low = middle + 1;
        else
            high = middle;
    }
    struct range *range = low ? &g_array_index(ranges, struct range, low - 1) : NULL;
    return range && address < range->high ? range : NULL;
}

static int add_ranges(Dwarf_Die *entry, void *ranges)
{
    Dwarf_Addr base, low, high;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &low, &high)) > 0;)
        if (low > 1 && low < high) /* the linker leaves discarded code at 0 or 1 */
            g_array_append_vals(ranges, &(struct range){.low = low, .high = high, .entry = *entry}, 1);
    return DWARF_CB_OK;
}

static void index_module(struct symbols_module *module)
{
    for (int i = dwfl_module_getsymtab(module->module) - 1; i > 0; i--) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name = dwfl_module_getsym_info(module->module, i, &symbol, &address, NULL, NULL, NULL);
        if (name && symbol.st_size && GELF_ST_TYPE(symbol.st_info) == STT_FUNC &&
            symbol.st_shndx != SHN_UNDEF)
            g_array_append_vals(
                module->symbols,
                &(struct range){.low = address, .high = address + symbol.st_size, .name = name}, 1);
    }
    Dwarf *debug = dwfl_module_getdwarf(module->module, &module->bias);
    Dwarf_Die entry;
    for (Dwarf_CU *unit = NULL; debug && dwarf_get_units(debug, unit, &unit, NULL, NULL, &entry, NULL) == 0;)
        add_ranges(&entry, module->units);
    g_array_sort(module->symbols, compare_ranges);
    g_array_sort(module->units, compare_ranges);
}

struct symbols_module *symbols_module_open(const char *path, const struct trace_module *recorded,
                                           const char *debug_path)
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return NULL;
    struct symbols_module *module = g_new0(struct symbols_module, 1);
    module->debug_path = g_strdup(debug_path);
    module->callbacks = (Dwfl_Callbacks){.find_debuginfo = dwfl_standard_find_debuginfo,
                                         .section_address = dwfl_offline_section_address,
                                         .debuginfo_path = &module->debug_path};
    module->symbols = g_array_new(FALSE, FALSE, sizeof(struct range));
    module->units = g_array_new(FALSE, FALSE, sizeof(struct range));
    module->functions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    module->session = dwfl_begin(&module->callbacks);
    module->module = module->session ? dwfl_report_elf(module->session, path, path, -1, 0, true) : NULL;
    if (!module->module || dwfl_report_end(module->session, NULL, NULL) != 0 ||
        !is_recorded_build(module->module, path, recorded)) {
        symbols_module_close(module);
        return NULL;
    }
    index_module(module);
    return module;
}

void symbols_module_close(struct symbols_module *module)
{
    g_hash_table_unref(module->functions);
    g_array_unref(module->units);
    g_array_unref(module->symbols);
    dwfl_end(module->session);
    g_free(module->debug_path);
    g_free(module);
}

static struct range *find_function(struct symbols_module *module, uint64_t address)
{
    struct range *unit = find_range(module->units, address);
    if (!unit)
        return NULL;
    GArray *functions = g_hash_table_lookup(module->functions, unit->entry.addr);
    if (!functions) {
        functions = g_array_new(FALSE, FALSE, sizeof(struct range));
        uint8_t type = 0;
        Dwarf_Die split = {0}; /* with -gsplit-dwarf, the functions are in a file of their own */
        dwarf_cu_info(unit->entry.cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
        dwarf_getfuncs(type == DW_UT_skeleton && split.addr ? &split : &unit->entry, add_ranges, functions,
                       0);
        g_array_sort(functions, compare_ranges);
        g_hash_table_insert(module->functions, unit->entry.addr, functions);
    }
    return find_range(functions, address);
}

/* Moves `function` to the innermost one that is inlined in it at the address. Returns whether it moved. */
static bool enter_inlined(Dwarf_Die *function, uint64_t address)
{
    bool moved = false;
    Dwarf_Die entry;
    for (int status = dwarf_child(function, &entry); status == 0;) {
        bool inside = dwarf_haspc(&entry, address) > 0;
        if (inside && dwarf_tag(&entry) == DW_TAG_inlined_subroutine) {
            *function = entry;
            moved = true;
        }
        status = inside ? dwarf_child(&entry, &entry) : dwarf_siblingof(&entry, &entry);
    }
    return moved;
}

static const char *text_attribute(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

/* Without the suffix of a compiler's copy, such as ".constprop.0" or "._omp_fn.1", or of a version. */
static char *without_suffix(const char *name)
{
    return g_strndup(name, *name ? 1 + strcspn(name + 1, ".@") : 0);
}

char *symbols_demangle(const char *name)
{
    /* The module procedures of gfortran, Intel Fortran and flang. */
    static const struct {
        const char *prefix, *middle, *suffix;
    } forms[] = {{"__", "_MOD_", ""}, {"", "_mp_", "_"}, {"_QM", "P", ""}};
    g_autofree char *plain = without_suffix(name ? name : "");
    char *demangled = cplus_demangle_v3(plain, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP);
    char *result = g_strdup(demangled);
    free(demangled);
    for (size_t i = 0; !result && i < G_N_ELEMENTS(forms); i++) {
        if (!g_str_has_prefix(plain, forms[i].prefix) || !g_str_has_suffix(plain, forms[i].suffix))
            continue;
        const char *start = plain + strlen(forms[i].prefix), *middle = strstr(start, forms[i].middle);
        const char *procedure = middle ? middle + strlen(forms[i].middle) : "";
        if (strlen(procedure) > strlen(forms[i].suffix) && middle > start)
            result = g_strdup_printf("%.*s::%.*s", (int)(middle - start), start,
                                     (int)(strlen(procedure) - strlen(forms[i].suffix)), procedure);
    }
    return result;
}

char *symbols_module_function(struct symbols_module *module, uint64_t address, bool inlined)
{
    const struct range *symbol = find_range(module->symbols, address);
    const struct range *function = find_function(module, address - module->bias);
    const char *name = NULL;
    char *demangled = NULL;
    if (function) {
        Dwarf_Die entry = function->entry;
        if (inlined && enter_inlined(&entry, address - module->bias))
            symbol = NULL;
        demangled = symbols_demangle(text_attribute(&entry, DW_AT_linkage_name));
        name = text_attribute(&entry, DW_AT_name);
    }
    if (!demangled && symbol)
        demangled = symbols_demangle(symbol->name);
    if (demangled)
        return demangled;
    name = name ? name : symbol ? symbol->name : NULL;
    return name ? without_suffix(name) : NULL;
}

char *symbols_module_source(struct symbols_module *module, uint64_t address, int *line)
{
    struct range *unit = find_range(module->units, address - module->bias);
    Dwarf_Line *row = unit ? dwarf_getsrc_die(&unit->entry, address - module->bias) : NULL;
    const char *file = row ? dwarf_linesrc(row, NULL, NULL) : NULL;
    if (!file || dwarf_lineno(row, line) != 0)
        return NULL;
    const char *folder = text_attribute(&unit->entry, DW_AT_comp_dir);
    return folder && g_path_is_absolute(folder) ? g_canonicalize_filename(file, folder) : g_strdup(file);
}
