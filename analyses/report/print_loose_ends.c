/* The text on what did not finish. */
#include <math.h>
#include <string.h>

#include "analyses/report/page.h"

#define PLACES_SHOWN 6
#define CYCLES_SHOWN 2
#define CYCLE_RANKS_SHOWN 8
#define EXAMPLES_SHOWN 2

static void put_place(FILE *file, const json_t *group)
{
    const json_t *site = json_object_get(group, "site");
    g_autoptr(GString) line = g_string_new(page_ranks(group, "ranks").text);
    if (json_is_null(site))
        g_string_append(line, " recorded no call");
    else
        page_join(line, " ", "%s %s", page_flag(group, "inside") ? "in" : "computing after",
                  page_call(site).text);
    if (page_length(group, "waits_for"))
        page_join(line, ", ", "waiting for %s", page_ranks(group, "waits_for").text);
    page_put(file, "", "%s", line->str);
}

static void put_cycle(FILE *file, const char *label, const json_t *cycle)
{
    size_t length = json_array_size(cycle);
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t i = 0; i <= length; i++) {
        if (i < CYCLE_RANKS_SHOWN || i + 1 >= length)
            page_join(line, " -> ", "%d", (int)json_integer_value(json_array_get(cycle, i < length ? i : 0)));
        else if (i == CYCLE_RANKS_SHOWN)
            page_join(line, " -> ", "...");
    }
    page_put(file, label, "%s: %s", line->str,
             length == 1 ? "it waits for itself"
                         : text_format("each of these %zu ranks waits for the next", length).text);
}

void page_put_unfinished(FILE *file, const json_t *root)
{
    size_t places = page_length(root, "unfinished"), cycles = page_length(root, "cycles");
    bool missing = page_length(root, "ranks_missing"), incomplete = page_length(root, "ranks_incomplete");
    if (missing || incomplete)
        fputc('\n', file);
    if (missing)
        page_put(file, "Missing", "no file for %s; the figures are of the rest",
                 page_ranks(root, "ranks_missing").text);
    if (!incomplete)
        return;
    page_put(file, "Unfinished", "the trace of %s ends before MPI_Finalize returns%s",
             page_ranks(root, "ranks_incomplete").text, places ? ":" : "");
    for (size_t i = 0; i < MIN(places, PLACES_SHOWN); i++)
        put_place(file, page_item(root, "unfinished", i));
    if (places > PLACES_SHOWN)
        page_put(file, "", "and %s, in /unfinished",
                 text_counted((int64_t)places - PLACES_SHOWN, "other place").text);
    for (size_t i = 0; i < MIN(cycles, CYCLES_SHOWN); i++)
        put_cycle(file, i ? "" : "Deadlock", page_item(root, "cycles", i));
    if (cycles > CYCLES_SHOWN)
        page_put(file, "", "and %s", text_counted((int64_t)cycles - CYCLES_SHOWN, "other cycle").text);
}

/* The groups whose `reason` is this one; that of a request is empty. */
static int64_t count_of(const json_t *root, const char *key, const char *reason)
{
    int64_t count = 0;
    for (size_t i = 0; i < page_length(root, key); i++)
        if (strcmp(page_string(page_item(root, key, i), "reason"), reason) == 0)
            count += page_integer(page_item(root, key, i), "count");
    return count;
}

static void put_example(FILE *file, const json_t *group)
{
    const char *kind = page_string(group, "kind");
    g_autoptr(GString) line = g_string_new(text_counted(page_integer(group, "count"), kind).text);
    page_join(line, " ", "by %s", page_ranks(group, "ranks").text);
    if (page_length(group, "peers"))
        page_join(line, " ", "%s %s", strcmp(kind, "send") == 0 ? "to" : "from",
                  page_ranks(group, "peers").text);
    if (isfinite(page_real(group, "tag")))
        page_join(line, " ", "with tag %d", (int)page_integer(group, "tag"));
    page_put(file, "", "- %s in %s", line->str, page_call(json_object_get(group, "site")).text);
}

static void put_examples(FILE *file, const json_t *root, const char *key, const char *reason)
{
    int64_t met = 0, rest = 0;
    for (size_t i = 0; i < page_length(root, key); i++) {
        const json_t *group = page_item(root, key, i);
        if (strcmp(page_string(group, "reason"), reason) != 0)
            continue;
        if (met++ < EXAMPLES_SHOWN)
            put_example(file, group);
        else
            rest += page_integer(group, "count");
    }
    if (rest)
        page_put(file, "", "- %s more, in /%s", text_count(rest).text, key);
}

static void put_reasons(FILE *file, const json_t *root)
{
    static const char *const reasons[][2] = {{"cut_off", "still in flight or awaited when the trace ends"},
                                             {"filtered", "whose other end was filtered out"},
                                             {"untraced", "whose other rank is not traced"},
                                             {"lost", "lost, with no other end in the program"}};
    for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++) {
        int64_t count = count_of(root, "unmatched", reasons[i][0]);
        bool telling = strcmp(reasons[i][0], "lost") == 0 ||
                       (strcmp(reasons[i][0], "cut_off") == 0 && page_length(root, "cycles"));
        if (count)
            page_put(file, "", "%s %s%s", text_count(count).text, reasons[i][1], telling ? ":" : "");
        if (telling)
            put_examples(file, root, "unmatched", reasons[i][0]);
    }
}

void page_put_messages(FILE *file, const json_t *root)
{
    int64_t sends = page_integer(root, "unmatched_sends"),
            receives = page_integer(root, "unmatched_receives");
    int64_t ambiguous = page_integer(root, "ambiguous_messages"), open = count_of(root, "open_requests", "");
    g_autoptr(GString) line = g_string_new(NULL);
    page_join(line, "", "%s matched", text_count(page_integer(root, "messages")).text);
    if (ambiguous)
        page_join(line, " ", "(%s could be paired otherwise)", text_count(ambiguous).text);
    if (sends)
        page_join(line, "; ", "%s", text_counted(sends, "send").text);
    if (receives)
        page_join(line, sends ? " and " : "; ", "%s", text_counted(receives, "receive").text);
    g_string_append(line, sends || receives ? " unmatched" : ", none unmatched");
    if (page_integer(root, "transfers"))
        page_join(line, "; ", "%s inside collectives",
                  text_counted(page_integer(root, "transfers"), "transfer").text);
    page_put(file, "Messages", "%s", line->str);
    put_reasons(file, root);
    if (open)
        page_put(file, "Requests", "%s %s:", text_count(open).text,
                 page_length(root, "ranks_incomplete") ? "still open when the trace ends"
                                                       : "never completed");
    put_examples(file, root, "open_requests", "");
}
