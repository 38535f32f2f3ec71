#include "viewer-gtk/data/choice.h"

#include <string.h>

#include "analyses/support/tool.h"

const char *const link_type_names[LINK_TYPES] = {"standard", "buffered", "synchronous", "collective",
                                                 "transfer"};

bool choice_flags_name_ranks(const struct choice_flags *flags)
{
    return flags->fastest >= 0 || flags->slowest >= 0 || flags->ranks || flags->nodes || flags->by_node;
}

static GByteArray *new_marks(size_t count)
{
    return g_byte_array_new_take(g_malloc0(count + 1), count);
}

/* Marks the rows whose name fits one of the patterns. Each pattern must fit some row. */
static bool mark_names(const char *flag, const char *patterns, const char *const *names, GByteArray *marks,
                       GError **error)
{
    g_autofree char *folded = g_ascii_strdown(patterns ? patterns : "", -1);
    g_auto(GStrv) words = g_strsplit(folded, ",", -1);
    for (char **word = words; *word; word++) {
        bool found = !*g_strstrip(*word);
        for (guint i = 0; **word && i < marks->len; i++) {
            g_autofree char *name = g_ascii_strdown(names[i], -1);
            bool fits = g_pattern_match_simple(*word, name);
            marks->data[i] |= fits;
            found = found || fits;
        }
        if (!found)
            return tool_fail(error, "%s: nothing is named \"%s\"", flag, text_printable(*word).text);
    }
    return true;
}

static GByteArray *mark_rows(struct store *store, enum matched_table table, const char *flag,
                             const char *patterns, GError **error)
{
    g_autoptr(GByteArray) marks = new_marks(store->counts[table]);
    g_autofree const char **names = g_new0(const char *, marks->len + 1);
    for (guint i = 0; patterns && i < marks->len; i++)
        names[i] = store_name(store, table, i);
    return mark_names(flag, patterns, names, marks, error) ? g_steal_pointer(&marks) : NULL;
}

bool choice_tick(struct choice *choice, const char *list, GError **error)
{
    g_autofree char *word = g_strstrip(g_strdup(list));
    if (g_ascii_strcasecmp(word, "all") == 0) {
        memset(choice->ticked->data, 1, choice->ticked->len);
        return true;
    }
    g_autoptr(GArray) ranks = text_parse_ranks(list, (int32_t)choice->ticked->len, error);
    for (guint i = 0; ranks && i < ranks->len; i++)
        choice->ticked->data[g_array_index(ranks, int32_t, i)] = true;
    return ranks != NULL;
}

static bool tick_ranks(struct choice *choice, struct store *store, const struct choice_flags *flags,
                       GError **error)
{
    g_autoptr(GByteArray) nodes = mark_rows(store, MATCHED_NODE, "--nodes", flags->nodes, error);
    if (!nodes)
        return false;
    for (int32_t rank = 0; rank < store->rank_count; rank++)
        choice->ticked->data[rank] = store->ranks[rank].node >= 0 && nodes->data[store->ranks[rank].node];
    if (!flags->ranks || choice_tick(choice, flags->ranks, error))
        return true;
    g_prefix_error(error, "--ranks: ");
    return false;
}

static bool ignore_links(struct choice *choice, const char *patterns, GError **error)
{
    g_autoptr(GByteArray) marks = new_marks(LINK_TYPES);
    if (!mark_names("--ignore-messages takes standard, buffered, synchronous, collective and transfer",
                    patterns, link_type_names, marks, error))
        return false;
    for (int type = 0; type < LINK_TYPES; type++)
        choice->ignored_links |= (unsigned)marks->data[type] << type;
    return true;
}

static bool parse_percent(char *text, double *percent)
{
    char *end;
    *percent = g_ascii_strtod(g_strstrip(g_strdelimit(text, "%", ' ')), &end);
    return end != text && !*end && *percent >= 0 && *percent <= 100;
}

static bool parse_range(struct choice *choice, const char *text, GError **error)
{
    g_auto(GStrv) ends = g_strsplit_set(text ? text : "0-100", "-:", -1);
    return (g_strv_length(ends) == 2 && parse_percent(ends[0], &choice->first_percent) &&
            parse_percent(ends[1], &choice->last_percent) && choice->first_percent < choice->last_percent) ||
           tool_fail(error, "--range: \"%s\" is not a rising range of percentages, such as 10-50",
                     text_printable(text).text);
}

static void choose_by_default(struct choice *choice, const struct store *store)
{
    int32_t recorded = 0;
    for (int32_t rank = 0; rank < store->rank_count; rank++)
        recorded += store->ranks[rank].event_count > 0;
    if (recorded > CHOICE_SMALL_RUN)
        choice->fastest = choice->slowest = 2;
    for (int32_t rank = 0; recorded <= CHOICE_SMALL_RUN && rank < store->rank_count; rank++)
        choice->ticked->data[rank] = store->ranks[rank].event_count > 0;
}

struct choice *choice_new(struct store *store, const struct choice_flags *flags, GError **error)
{
    g_autoptr(Choice) choice = g_new0(struct choice, 1);
    *choice =
        (struct choice){.fastest = MAX(flags->fastest, 0),
                        .slowest = MAX(flags->slowest, 0),
                        .by_node = flags->by_node,
                        .ticked = new_marks(store->rank_count),
                        .threads = flags->threads > 0 ? flags->threads : (int)MIN(g_get_num_processors(), 4)};
    if (!tick_ranks(choice, store, flags, error) || !ignore_links(choice, flags->ignore_messages, error) ||
        !parse_range(choice, flags->range, error) ||
        !(choice->ignored = mark_rows(store, MATCHED_FUNCTION, "--ignore", flags->ignore, error)))
        return NULL;
    if (!choice_flags_name_ranks(flags))
        choose_by_default(choice, store);
    else if (flags->by_node && flags->fastest < 0 && flags->slowest < 0)
        choice->fastest = choice->slowest = 2;
    return g_steal_pointer(&choice);
}

struct choice *choice_copy(const struct choice *choice)
{
    struct choice *copy = g_memdup2(choice, sizeof *choice);
    copy->ticked = g_byte_array_append(g_byte_array_new(), choice->ticked->data, choice->ticked->len);
    copy->ignored = g_byte_array_append(g_byte_array_new(), choice->ignored->data, choice->ignored->len);
    return copy;
}

void choice_free(struct choice *choice)
{
    g_clear_pointer(&choice->ticked, g_byte_array_unref);
    g_clear_pointer(&choice->ignored, g_byte_array_unref);
    g_free(choice);
}

/* A rank, or a node, which counts as its slowest rank. */
struct runner {
    int64_t useful;
    int32_t index;
    bool recorded;
};

static int compare_runners(gconstpointer first, gconstpointer second, gpointer sign)
{
    const struct runner *a = first, *b = second;
    if (a->recorded != b->recorded)
        return b->recorded - a->recorded;
    return a->useful != b->useful ? (a->useful < b->useful ? -1 : 1) * *(int *)sign : a->index - b->index;
}

static void mark_leaders(struct runner *runners, int32_t count, int wanted, enum pace pace, uint8_t *paces)
{
    if (wanted > 0)
        g_qsort_with_data(runners, count, sizeof *runners, compare_runners,
                          &(int){pace == PACE_FASTEST ? 1 : -1});
    for (int32_t i = 0; i < count && wanted > 0 && runners[i].recorded; i++)
        if (!paces[runners[i].index]) {
            paces[runners[i].index] = pace;
            wanted--;
        }
}

uint8_t *choice_resolve(const struct choice *choice, const struct store *store)
{
    int32_t count = choice->by_node ? (int32_t)store->counts[MATCHED_NODE] : store->rank_count;
    g_autofree struct runner *runners = g_new0(struct runner, count + 1);
    for (int32_t rank = 0; rank < store->rank_count; rank++) {
        const struct matched_rank *row = &store->ranks[rank];
        int32_t index = choice->by_node ? row->node : rank;
        if (index >= 0 && row->event_count > 0 &&
            (!runners[index].recorded || row->useful_time > runners[index].useful))
            runners[index] = (struct runner){row->useful_time, index, true};
    }
    g_autofree uint8_t *leaders = g_malloc0(count + 1);
    mark_leaders(runners, count, choice->slowest, PACE_SLOWEST, leaders);
    mark_leaders(runners, count, choice->fastest, PACE_FASTEST, leaders);
    uint8_t *paces = g_malloc0(store->rank_count);
    for (int32_t rank = 0; rank < store->rank_count; rank++) {
        int32_t index = choice->by_node ? store->ranks[rank].node : rank;
        paces[rank] = index >= 0 && leaders[index] ? leaders[index]
                      : choice->ticked->data[rank] ? PACE_TICKED
                                                   : PACE_LEFT_OUT;
    }
    return paces;
}
