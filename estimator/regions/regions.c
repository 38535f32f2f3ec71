#include "estimator/regions/regions.h"

#include <string.h>

#include "analyses/support/text.h"
#include "analyses/support/tool.h"
#include "estimator/key_file.h"
#include "estimator/quantity.h"

#define AT " at "

enum key { KEY_NAME, KEY_FROM, KEY_TO, KEY_FIRST, KEY_LAST, KEY_SPEED_UP };
static const char *const key_names[] = {"name", "from", "to", "first", "last", "speed-up", NULL};

static void clear_region(void *data)
{
    struct region *region = data;
    g_free(region->title);
    g_free(region->name);
    g_free(region->from);
    g_free(region->to);
    g_free(region->comment);
}

GArray *regions_new(void)
{
    GArray *regions = g_array_new(FALSE, TRUE, sizeof(struct region));
    g_array_set_clear_func(regions, clear_region);
    return regions;
}

static bool read_line(const struct key_line *line, void *data, GError **error)
{
    GArray *regions = data;
    if (!line->key) {
        struct region region = {.title = regions_name_text(line->section), .line = line->number};
        g_array_append_val(regions, region);
        return regions->len <= MAX_REGIONS || tool_fail(error, "there are more than %d regions", MAX_REGIONS);
    }
    int key = key_choose("key", line->key, key_names, error);
    if (key < 0 || !regions->len)
        return key >= 0 && tool_fail(error, "a region begins with its [title]");
    struct region *region = &g_array_index(regions, struct region, regions->len - 1);
    char **field = key == KEY_NAME                       ? &region->name
                   : key == KEY_FROM || key == KEY_FIRST ? &region->from
                                                         : &region->to;
    if (key == KEY_SPEED_UP ? region->speed_up > 0 : *field != NULL)
        return tool_fail(error, "%s is set twice for this region", key_names[key]);
    if (key == KEY_SPEED_UP)
        return quantity_parse_factor(line->value, &region->speed_up, error);
    enum region_kind kind = key == KEY_NAME ? REGION_NAMED : key <= KEY_TO ? REGION_STRETCH : REGION_LOOP;
    if ((region->name || region->from || region->to) && kind != region->kind)
        return tool_fail(error, "a region has a name, or from and to, or first and last, and no mixture");
    region->kind = kind;
    *field = regions_name_text(line->value);
    return true;
}

GArray *regions_read(const char *path, GError **error)
{
    g_autoptr(GArray) regions = regions_new();
    if (!key_file_read(path, read_line, regions, error))
        return NULL;
    for (guint i = 0; i < regions->len; i++) {
        struct region *region = &g_array_index(regions, struct region, i);
        if (region->kind != REGION_NAMED && (!region->from || !region->to)) {
            tool_error_set(error, "%s:%d: [%s] needs both %s", path, region->line, region->title,
                           region->kind == REGION_LOOP ? "first and last" : "from and to");
            return NULL;
        }
        if (region->kind == REGION_NAMED && !region->name)
            region->name = g_strdup(region->title);
        if (region->speed_up == 0)
            region->speed_up = 1;
    }
    if (regions->len)
        return g_steal_pointer(&regions);
    tool_error_set(error, "%s:1: there is no region in it; urpu writes a regions file", path);
    return NULL;
}

bool regions_write(const GArray *regions, const char *path, GError **error)
{
    g_autoptr(GString) text =
        g_string_new("# Regions for pet -u. Set speed-up = 3 to ask what happens if a region computes three\n"
                     "# times as fast. Titles are free, and regions may be removed or added.\n");
    for (guint i = 0; i < regions->len; i++) {
        const struct region *region = &g_array_index(regions, struct region, i);
        g_autofree char *title = g_strdelimit(g_strdelimit(g_strdup(region->title), "[", '('), "]", ')');
        g_string_append_printf(text, "\n[%s]\n# %s\n", title, region->comment);
        if (region->kind == REGION_NAMED) {
            key_append(text, key_names[KEY_NAME], region->name);
        } else {
            key_append(text, key_names[region->kind == REGION_LOOP ? KEY_FIRST : KEY_FROM], region->from);
            key_append(text, key_names[region->kind == REGION_LOOP ? KEY_LAST : KEY_TO], region->to);
        }
        key_append(text, key_names[KEY_SPEED_UP], "1");
    }
    return key_file_write(path, text, error);
}

/* Not shortened, since long names may differ only at their ends. */
char *regions_name_text(const char *name)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    char *text = g_utf8_normalize(valid, -1, G_NORMALIZE_NFKC);
    for (char *at = text, *next; *at; at = next) {
        next = g_utf8_next_char(at);
        if (!g_unichar_isprint(g_utf8_get_char(at)))
            memset(at, '?', (size_t)(next - at));
    }
    if (*g_strstrip(text))
        return text;
    g_free(text);
    return g_strdup("?");
}

char *regions_site_text(const char *function, const char *file, int line, const char *module, int64_t address)
{
    bool has_line = *file && line > 0;
    g_autofree char *base = g_path_get_basename(has_line ? file : *module ? module : "?");
    g_autofree char *text =
        has_line ? g_strdup_printf("%s" AT "%s:%d", function, base, line)
                 : g_strdup_printf("%s" AT "%s+0x%" G_GINT64_MODIFIER "x", function, base, (guint64)address);
    return regions_name_text(text);
}

const char *regions_site_place(const char *site)
{
    const char *at = strstr(site, AT);
    return at ? at + strlen(AT) : site;
}

bool regions_site_matches(const char *typed, const char *site)
{
    return key_equal(typed, site) || key_equal(typed, regions_site_place(site));
}
