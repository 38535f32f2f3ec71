/* ctt --diff: two runs by function and site. Times are means over ranks, so runs of two sizes compare. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analyses/ctt/output.h"
#include "analyses/support/grid.h"
#include "analyses/support/tool.h"

enum { SIDES = 2 };

/* A function or one of its sites, in either run or in both. */
struct pair {
    const struct function *functions[SIDES];
    const struct frame *frames[SIDES];
    bool present[SIDES];
    int64_t count[SIDES], time[SIDES], bytes[SIDES];
    double mean[SIDES];
};

struct pairing {
    GPtrArray *pairs;
    GHashTable *by_key;
};

static struct pairing pairing_new(void)
{
    return (struct pairing){g_ptr_array_new_with_free_func(g_free),
                            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
}

/* Takes over the key. */
static struct pair *pairing_get(struct pairing *pairing, char *key)
{
    struct pair *pair = g_hash_table_lookup(pairing->by_key, key);
    if (!pair)
        g_ptr_array_add(pairing->pairs, pair = g_new0(struct pair, 1));
    g_hash_table_insert(pairing->by_key, key, pair);
    return pair;
}

static double change_of(const struct pair *pair)
{
    return pair->mean[1] - pair->mean[0];
}

static int compare_changes(const void *left, const void *right)
{
    return COMPARE(fabs(change_of(*(struct pair *const *)right)),
                   fabs(change_of(*(struct pair *const *)left)));
}

/* The pairs, largest change first. The caller frees them. */
static GPtrArray *pairing_finish(struct pairing *pairing)
{
    g_hash_table_unref(pairing->by_key);
    g_ptr_array_sort(pairing->pairs, compare_changes);
    return pairing->pairs;
}

static void add_side(struct pair *pair, int side, const struct function *function, const struct figures *sum,
                     const struct profile *profile)
{
    pair->functions[side] = function;
    pair->present[side] = true;
    pair->count[side] += sum->count;
    pair->time[side] += sum->time;
    pair->bytes[side] += sum->bytes;
    pair->mean[side] = (double)pair->time[side] / profile->ranks->len;
}

static GPtrArray *pair_functions(const struct profile *const *profiles)
{
    struct pairing pairing = pairing_new();
    for (int side = 0; side < SIDES; side++) {
        for (size_t i = 0; i < profiles[side]->functions->len; i++) {
            const struct function *function = profiles[side]->functions->pdata[i];
            add_side(pairing_get(&pairing, g_strconcat(function->layer, " ", function->name, NULL)), side,
                     function, &function->sum, profiles[side]);
        }
    }
    return pairing_finish(&pairing);
}

static const char *symbol_of(const struct entry *entry)
{
    return entry->stack ? entry->stack->place.symbol : "";
}

static int compare_positions(const void *left_entry, const void *right_entry)
{
    const struct entry *left = *(struct entry *const *)left_entry,
                       *right = *(struct entry *const *)right_entry;
    int order = strcmp(symbol_of(left), symbol_of(right));
    if (order || !left->stack || !right->stack)
        return order ? order : COMPARE(left->stack != NULL, right->stack != NULL);
    order = COMPARE(left->stack->place.line, right->stack->place.line);
    return order ? order : COMPARE(left->stack->offset, right->stack->offset);
}

static size_t count_in_symbol(const GPtrArray *entries, size_t first, const char *symbol)
{
    size_t count = 0;
    while (first + count < entries->len && strcmp(symbol_of(entries->pdata[first + count]), symbol) == 0)
        count++;
    return count;
}

/* An edit moves lines. So if a caller has as many sites in both runs, they pair in order, and else by line.
 */
static void pair_next_symbol(struct pairing *pairing, const struct pair *parent,
                             const struct profile *const *profiles, GPtrArray *const *entries, size_t *next)
{
    const char *symbol = NULL;
    for (int side = 0; side < SIDES; side++) {
        const char *own =
            next[side] < entries[side]->len ? symbol_of(entries[side]->pdata[next[side]]) : NULL;
        symbol = own && (!symbol || strcmp(own, symbol) < 0) ? own : symbol;
    }
    const size_t counts[] = {count_in_symbol(entries[0], next[0], symbol),
                             count_in_symbol(entries[1], next[1], symbol)};
    for (int side = 0; side < SIDES; side++) {
        for (size_t i = 0; i < counts[side]; i++) {
            const struct entry *entry = entries[side]->pdata[next[side]++];
            struct pair *pair =
                pairing_get(pairing, counts[0] == counts[1] && *symbol
                                         ? g_strdup_printf("%s %zu", symbol, i)
                                         : g_strconcat(symbol, " ", output_frame(entry->stack).text, NULL));
            pair->frames[side] = entry->stack;
            add_side(pair, side, parent->functions[side], &entry->sum, profiles[side]);
        }
    }
}

static GPtrArray *pair_sites(const struct pair *parent, const struct profile *const *profiles)
{
    struct pairing pairing = pairing_new();
    GPtrArray *entries[SIDES];
    for (int side = 0; side < SIDES; side++) {
        entries[side] = g_ptr_array_new();
        if (parent->present[side] && !profiles[0]->statistics_only && !profiles[1]->statistics_only)
            g_ptr_array_extend(entries[side], parent->functions[side]->entries, NULL, NULL);
        g_ptr_array_sort(entries[side], compare_positions);
    }
    for (size_t next[SIDES] = {0}; next[0] < entries[0]->len || next[1] < entries[1]->len;)
        pair_next_symbol(&pairing, parent, profiles, entries, next);
    g_ptr_array_unref(entries[0]);
    g_ptr_array_unref(entries[1]);
    return pairing_finish(&pairing);
}

static void put_csv_row(const struct pair *pair, const char *level)
{
    int side = pair->present[1];
    g_autoptr(GString) place = g_string_new(NULL);
    output_append_place(place, pair->functions[side], pair->frames[side]);
    printf("%s,%s,%d", level, place->str, pair->frames[0] ? pair->frames[0]->place.line : 0);
    for (side = 0; side < SIDES; side++)
        printf(",%" PRId64 ",%" PRId64 ",%" PRId64 ",%.0f", pair->count[side], pair->time[side],
               pair->bytes[side], pair->mean[side]);
    printf(",%.0f\n", change_of(pair));
}

static struct text name_site(const struct pair *pair)
{
    const struct frame *before = pair->frames[0], *after = pair->frames[1];
    struct text name = text_shortened(output_frame(pair->present[1] ? after : before).text, 70);
    if (before && after && before->place.line && before->place.line != after->place.line)
        return text_format("  %s (was line %d)", name.text, before->place.line);
    return text_format("  %s", name.text);
}

static void add_text_row(struct grid *grid, const struct pair *pair, const char *name)
{
    double change = change_of(pair);
    const char *sign = change > 0 ? "+" : "";
    grid_add(grid, text_format("%s%s", sign, text_duration(change).text).text);
    if (pair->present[0] && pair->present[1])
        grid_add(grid, text_format(pair->mean[0] > 0 ? "%+.0f%%" : "-", 100 * change / pair->mean[0]).text);
    else
        grid_add(grid, pair->present[1] ? "new" : "gone");
    for (int side = 0; side < SIDES; side++)
        grid_add(grid, pair->present[side] ? text_duration(pair->mean[side]).text : "-");
    for (int side = 0; side < SIDES; side++)
        grid_add(grid, pair->present[side] ? text_count(pair->count[side]).text : "-");
    grid_add(grid, name);
}

static void put_function(struct grid *grid, const struct pair *function,
                         const struct profile *const *profiles, const struct output *output)
{
    if (output->csv)
        put_csv_row(function, "function");
    else
        add_text_row(grid, function, text_symbol(function->functions[function->present[1]]->name, 100).text);
    g_autoptr(GPtrArray) sites = pair_sites(function, profiles);
    for (size_t i = 0; i < MIN(sites->len, output->entries); i++) {
        const struct pair *site = sites->pdata[i];
        if (output->csv)
            put_csv_row(site, "site");
        else if (site->frames[0] || site->frames[1])
            add_text_row(grid, site, name_site(site).text);
    }
}

void output_difference(const struct profile *before, const struct profile *after, const struct output *output)
{
    const struct profile *const profiles[] = {before, after};
    struct grid *grid = grid_new("Change|%|A, a rank|B, a rank|Calls in A|Calls in B|<Function and site");
    if (output->csv) {
        puts("level," OUTPUT_CSV_PLACE
             ",line_a,count_a,time_a_ns,bytes_a,mean_a_ns,count_b,time_b_ns,bytes_b,mean_b_ns,change_ns");
    } else {
        output_put_title("A  ", before);
        output_put_title("B  ", after);
    }
    g_autoptr(GPtrArray) functions = pair_functions(profiles);
    for (size_t i = 0; i < functions->len; i++)
        put_function(grid, functions->pdata[i], profiles, output);
    grid_finish(grid, stdout, OUTPUT_WIDTH);
}
