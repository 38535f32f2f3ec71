#include "analyses/wording.h"

#include <stdlib.h>

#include "analyses/support/text.h"
#include "analyses/support/tool.h"

#define SHOWN_OF_CYCLE 4
#define STACK_WIDTH 80
#define EXPLAINS 0.25      /* of a rank's mean wait: less extra computation than this is no cause */
#define SMALL_MESSAGE 4096 /* bytes, up to which latency outweighs bandwidth on most networks */

static struct text place_of(const struct trace *trace, int32_t site)
{
    const struct matched_site *row = &TRACE_ROWS(trace, SITE, site)[site];
    return text_place(row->symbol, row->file, row->line, row->module, row->address);
}

static const char *function_at(const struct trace *trace, int32_t site)
{
    return TRACE_ROWS(trace, FUNCTION, function)[trace->site_functions[site]].name;
}

static struct text call_at(const struct trace *trace, int32_t site)
{
    return text_call(function_at(trace, site), place_of(trace, site));
}

/* "MPI_Bcast (comm.c:12 < solver.c:88)", with as many callers as fit. */
static struct text call_with_callers(const struct trace *trace, int32_t site)
{
    const struct matched_site *sites = TRACE_ROWS(trace, SITE, site);
    struct text stack = place_of(trace, site);
    for (int32_t frame = sites[site].caller; frame >= 0; frame = sites[frame].caller) {
        struct text longer = text_format("%s < %s", stack.text, place_of(trace, frame).text);
        if (strlen(longer.text) > STACK_WIDTH)
            break;
        stack = longer;
    }
    return text_call(function_at(trace, site), stack);
}

/* Without source lines, two sites in one function have one name. */
static struct text subject_of(const struct trace *trace, const struct matched_finding *finding)
{
    struct text call = call_with_callers(trace, finding->site);
    COLUMN_EACH(const struct matched_finding, earlier, &trace->tables[MATCHED_FINDING])
        if (earlier->site >= 0 && earlier->site != finding->site &&
            strcmp(call_with_callers(trace, earlier->site).text, call.text) == 0)
            return text_format("another %s", call.text);
    return call;
}

/* Notes the ranks, which are int32_t, in the finding, and returns "rank 3" or "ranks 4-7". */
static struct text name_ranks(struct trace *trace, struct matched_finding *finding,
                              const struct column *ranks)
{
    size_t count = COLUMN_COUNT(ranks, int32_t);
    finding->ranks =
        g_string_chunk_insert(trace->strings, text_ranks(COLUMN_ROWS(ranks, int32_t), count).text);
    return text_named_ranks(COLUMN_ROWS(ranks, int32_t), count);
}

static void add_rank(struct column *ranks, int32_t rank)
{
    if (!ranks->size || COLUMN_ROWS(ranks, int32_t)[COLUMN_COUNT(ranks, int32_t) - 1] != rank)
        *COLUMN_ADD(ranks, int32_t) = rank;
}

static void set_text(struct trace *trace, struct matched_finding *finding, GString *text)
{
    finding->text = g_string_chunk_insert(trace->strings, text->str);
    g_string_free(text, TRUE);
}

static bool is_cause(const struct matched_delay *delay, const struct matched_finding *finding)
{
    return delay->wait_site == finding->site && delay->from_site == finding->from_site &&
           delay->to_site == finding->to_site;
}

/* Lists the ranks with much of the blame, and returns the one with most. */
static int32_t list_culprits(const struct trace *trace, const struct matched_finding *finding,
                             struct column *ranks)
{
    const struct matched_delay *worst = NULL;
    COLUMN_EACH(const struct matched_delay, delay, &trace->tables[MATCHED_DELAY])
        if (is_cause(delay, finding) && (!worst || delay->time > worst->time))
            worst = delay;
    COLUMN_EACH(const struct matched_delay, delay, &trace->tables[MATCHED_DELAY])
        if (worst && is_cause(delay, finding) && delay->time >= worst->time / 4)
            add_rank(ranks, delay->rank);
    return worst ? worst->rank : -1;
}

/* The ranks' times in a stretch, split halfway between the least and the most. */
struct split {
    struct column slow_ranks;
    double slow, fast, culprit; /* the two means, and the time of the chief culprit */
    bool has_culprit;           /* among the slow ranks */
};

static bool has_rank(const struct column *ranks, int32_t rank)
{
    return ranks->size &&
           bsearch(&rank, ranks->data, COLUMN_COUNT(ranks, int32_t), sizeof rank, compare_int32);
}

/* Any culprit may be the slow one: an error of the clocks can move the chief blame to a rank that it held up.
 */
static struct split split_ranks(const struct column *stretches, const struct column *culprits, int32_t chief)
{
    struct split split = {0};
    int64_t least = INT64_MAX, most = 0;
    COLUMN_EACH(const struct matched_stretch, row, stretches) {
        least = MIN(least, row->time);
        most = MAX(most, row->time);
    }
    COLUMN_EACH(const struct matched_stretch, row, stretches) {
        bool slow = row->time > least + (most - least) / 2;
        *(slow ? &split.slow : &split.fast) += (double)row->time;
        if (slow)
            add_rank(&split.slow_ranks, row->rank);
        split.has_culprit |= slow && has_rank(culprits, row->rank);
        if (row->rank == chief)
            split.culprit = (double)row->time;
    }
    size_t slow = COLUMN_COUNT(&split.slow_ranks, int32_t);
    split.slow /= (double)MAX(slow, 1);
    split.fast /= (double)MAX(COLUMN_COUNT(stretches, struct matched_stretch) - slow, 1);
    return split;
}

static void append_where(GString *text, const struct trace *trace, const struct matched_finding *finding)
{
    if (finding->to_site == finding->site)
        g_string_append_printf(text, " before it, after %s", call_at(trace, finding->from_site).text);
    else
        g_string_append_printf(text, " between %s and %s", call_at(trace, finding->from_site).text,
                               call_at(trace, finding->to_site).text);
}

void word_wait(struct trace *trace, struct matched_finding *finding, struct cost cost,
               const struct column *stretches)
{
    GString *text = g_string_new(finding->text);
    if (text->len)
        g_string_append_printf(text, " Another %s waits there", text_percent(cost.share).text);
    else
        g_string_printf(text, "%s of the run waits in %s", text_percent(cost.share).text,
                        subject_of(trace, finding).text);
    struct column culprits = {0};
    int32_t chief = list_culprits(trace, finding, &culprits);
    struct split split = split_ranks(stretches, &culprits, chief);
    double enough = EXPLAINS * (double)cost.time / trace->size;
    bool uneven = split.has_culprit && split.slow - split.fast >= enough;
    const struct column *ranks = uneven ? &split.slow_ranks : &culprits;
    struct text who = name_ranks(trace, finding, ranks);
    const char *verb = COLUMN_COUNT(ranks, int32_t) == 1 ? "computes" : "compute";
    if (uneven && split.slow < 20 * split.fast && split.slow >= 1.1 * split.fast)
        g_string_append_printf(text, ", because %s %s %.1fx longer", who.text, verb, split.slow / split.fast);
    else if (uneven)
        g_string_append_printf(text, ", because %s %s %s longer", who.text, verb,
                               text_duration(split.slow - split.fast).text);
    else if (split.culprit >= enough && 2 * COLUMN_COUNT(ranks, int32_t) > (size_t)trace->size &&
             ranks->size > sizeof(int32_t))
        g_string_append_printf(text, ", because %s take turns at being late, in what they compute", who.text);
    else if (split.culprit >= enough)
        g_string_append_printf(text, ", because %s %s for %s", who.text, verb,
                               text_duration(split.culprit).text);
    else
        g_string_append_printf(text, ", for %s, held up by communication rather than by computation",
                               COLUMN_COUNT(ranks, int32_t) == (size_t)trace->size ? "all ranks alike"
                                                                                   : who.text);
    if (uneven || split.culprit >= enough)
        append_where(text, trace, finding);
    g_string_append_c(text, '.');
    column_free(&split.slow_ranks);
    column_free(&culprits);
    set_text(trace, finding, text);
}

void word_communication(struct trace *trace, struct matched_finding *finding, struct cost cost, int64_t calls,
                        int64_t bytes)
{
    GString *text = g_string_new(finding->text);
    bool leads = text->len == 0;
    if (leads)
        g_string_printf(text, "%s of the run goes to %s itself, with no rank late",
                        text_percent(cost.share).text, subject_of(trace, finding).text);
    else
        g_string_append_printf(text, " Another %s goes to the call itself", text_percent(cost.share).text);
    g_string_append_printf(text, ": %s of %s", text_counted(calls, "call").text,
                           text_duration((double)cost.time / (double)MAX(calls, 1)).text);
    if (bytes > 0)
        g_string_append_printf(text, " and %s", text_size((double)bytes / (double)MAX(calls, 1)).text);
    g_string_append(text, calls == 1 ? "." : " on average.");
    if (leads && bytes > 0 && bytes / MAX(calls, 1) <= SMALL_MESSAGE && calls > 100 * (int64_t)trace->size)
        g_string_append(text, " Fewer and larger ones would cost less.");
    set_text(trace, finding, text);
}

static const struct matched_unfinished *deadlocked_row(const struct trace *trace, int32_t rank)
{
    COLUMN_EACH(const struct matched_unfinished, row, &trace->tables[MATCHED_UNFINISHED])
        if (row->deadlocked && (rank < 0 || row->rank == rank))
            return row;
    return NULL;
}

bool word_deadlock(struct trace *trace, struct matched_finding *finding)
{
    const struct matched_unfinished *first = deadlocked_row(trace, -1), *row = first;
    if (!first)
        return false;
    struct column ranks = {0};
    COLUMN_EACH(const struct matched_unfinished, other, &trace->tables[MATCHED_UNFINISHED])
        if (other->deadlocked)
            add_rank(&ranks, other->rank);
    finding->site = first->site;
    finding->event = first->event;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "The run ended in a deadlock of %s: rank %d",
                    name_ranks(trace, finding, &ranks).text, first->rank);
    for (int shown = 1; row; shown++) {
        g_string_append_printf(text, " waits in %s for rank %d", call_at(trace, row->site).text,
                               row->waits_for);
        row = deadlocked_row(trace, row->waits_for);
        if (row == first || (row && shown == SHOWN_OF_CYCLE))
            break;
        g_string_append(text, row ? ", which" : ", which has finished");
    }
    g_string_append(text, row && row != first ? ", and so on." : ".");
    column_free(&ranks);
    set_text(trace, finding, text);
    return true;
}

bool word_lost(struct trace *trace, struct matched_finding *finding, const struct column *lost, int64_t sends,
               int64_t receives)
{
    const struct matched_unmatched *first = COLUMN_ROWS(lost, struct matched_unmatched);
    if (!lost->size)
        return false;
    struct column ranks = {0};
    COLUMN_EACH(const struct matched_unmatched, row, lost)
        add_rank(&ranks, row->rank);
    finding->site = first->site;
    finding->event = first->event;
    GString *text = g_string_new(NULL);
    if (sends)
        g_string_append_printf(text, "%s %s never received", text_count(sends).text,
                               sends == 1 ? "message was" : "messages were");
    if (receives)
        g_string_append_printf(text, "%s%s %s no message", sends ? ", and " : "", text_count(receives).text,
                               receives == 1 ? "receive got" : "receives got");
    g_string_append_printf(text, ", on %s; the first is in %s.", name_ranks(trace, finding, &ranks).text,
                           call_at(trace, first->site).text);
    column_free(&ranks);
    set_text(trace, finding, text);
    return true;
}
