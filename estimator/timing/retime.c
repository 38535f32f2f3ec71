#include "estimator/timing/retime.h"

#include <math.h>

#include "analyses/support/text.h"
#include "analyses/support/tool.h"
#include "analyses/timing.h"
#include "estimator/timing/sharing.h"
#include "estimator/timing/walk.h"

struct replay {
    struct passage passage;
    struct walk *walks;
    struct sharing sharing;
};

static struct walk *walk_of(const struct replay *replay, const struct rank_trace *rank)
{
    return &replay->walks[rank - replay->passage.model->trace->ranks];
}

static void rewind_walks(void *context)
{
    struct replay *replay = context;
    EACH_RANK(rank, replay->passage.model->trace)
        walk_rewind(walk_of(replay, rank));
}

static void fill(void *context, struct rank_trace *rank, struct column *tape, size_t wanted)
{
    walk_fill(walk_of(context, rank), tape, wanted);
}

static void take(void *context, struct rank_trace *rank, G_GNUC_UNUSED const struct replay_op *ops,
                 const int64_t *clocks, size_t count)
{
    walk_take(walk_of(context, rank), clocks, count);
}

static struct replay *replay_new(struct model *model, const struct network *network)
{
    const struct trace *trace = model->trace;
    struct replay *replay = g_new0(struct replay, 1);
    replay->passage.model = model;
    costs_init(&replay->passage.costs, network);
    replay->walks = g_new0(struct walk, (size_t)trace->rank_count + 1);
    EACH_RANK(rank, trace)
        walk_of(replay, rank)->lane =
            (struct lane){.passage = &replay->passage, .rank = rank, .model = model_rank(model, rank)};
    return replay;
}

static void replay_free(struct replay *replay)
{
    EACH_RANK(rank, replay->passage.model->trace)
        walk_free(walk_of(replay, rank));
    tally_free(&replay->passage.locksteps);
    column_free(&replay->passage.jobs);
    sharing_free(&replay->sharing);
    g_free(replay->walks);
    g_free(replay);
}

/* Only process 0 has the names, and only it prints the error. */
static bool report_deadlock(const struct trace *trace, struct replay_result result, GError **error)
{
    bool is_own = trace->owners[result.rank] == process_self;
    int64_t row =
        exchange_value(is_own ? trace_rank(trace, result.rank)->events[result.note].site : 0, REDUCE_SUM);
    if (process_self != 0)
        return tool_fail(error, "the program would deadlock");
    const struct matched_site *site = &TRACE_ROWS(trace, SITE, site)[row];
    return tool_fail(
        error,
        "the program would deadlock under these settings: rank %d never returns from %s at %s (row "
        "%" G_GINT64_FORMAT " of /events). It relies on sends being buffered; raise the eager limit (-e)",
        result.rank, text_printable(TRACE_ROWS(trace, FUNCTION, function)[site->function].name).text,
        text_place(site->symbol, site->file, site->line, site->module, site->address).text,
        trace_event_row(trace, result.rank, result.note));
}

static bool play(struct replay *replay, GError **error)
{
    const struct trace *trace = replay->passage.model->trace;
    struct replay_client client = {replay, rewind_walks, fill, take, .stops = true};
    struct replay_result result = replay_run(trace, &client);
    return !result.deadlocks || report_deadlock(trace, result, error);
}

/* Where ranks share a node's port, a first replay finds which transfers overlap. */
static bool find_sharing(struct replay *replay, GError **error)
{
    const struct model *model = replay->passage.model;
    const struct trace *trace = model->trace;
    struct sharing *sharing = &replay->sharing;
    if (!model->shares_nodes || isinf(replay->passage.costs.injection))
        return true;
    size_t size = COLUMN_COUNT(&trace->lists[LIST_SENDS], struct end) * sizeof(int64_t);
    memset(column_reset(&sharing->starts, size), -1, size);
    EACH_RANK(rank, trace)
        walk_of(replay, rank)->lane.starts = sharing_sends(&sharing->starts, trace, rank);
    if (!play(replay, error))
        return false;
    bool stretched = sharing_stretch(sharing, model, &replay->passage.costs);
    column_free(&sharing->starts);
    EACH_RANK(rank, trace) {
        struct lane *lane = &walk_of(replay, rank)->lane;
        lane->starts = NULL;
        lane->send_transfers = stretched ? sharing_sends(&sharing->send_transfers, trace, rank) : NULL;
        lane->receive_transfers =
            stretched ? sharing_receives(&sharing->receive_transfers, trace, rank) : NULL;
    }
    return true;
}

bool retime_play(struct model *model, const struct network *network, int64_t *run_time, GError **error)
{
    struct replay *replay = replay_new(model, network);
    bool good = find_sharing(replay, error);
    EACH_RANK(rank, model->trace)
        walk_of(replay, rank)->times = model_rank(model, rank)->times;
    good = good && play(replay, error);
    *run_time = timing_run_time(model->trace, COLUMN_ROWS(&model->spans, struct span));
    replay_free(replay);
    return good;
}

void retime_note_events(struct model *model)
{
    size_t events = COLUMN_COUNT(&model->trace->lists[LIST_EVENTS], struct event);
    struct span *times = column_reset(&model->times, events * sizeof *times);
    EACH_RANK(rank, model->trace) {
        model_rank(model, rank)->times = times;
        times += rank->event_count;
    }
}

/* The time inside folded polls keeps its share of their run. */
static void store_times(struct rank_trace *rank, const struct rank_model *own)
{
    for (struct poll *poll = rank->polls; poll < rank->polls + rank->poll_count; poll++) {
        const struct event *old = &rank->events[poll->event];
        const struct span *new = &own->times[poll->event];
        poll->time = (int64_t)(MIN((double)poll->time / (double)MAX(old->end - old->start, 1), 1) *
                               (double)(new->end - new->start));
    }
    for (uint32_t i = 0; i < rank->event_count; i++) {
        rank->events[i].start = own->times[i].start;
        rank->events[i].end = own->times[i].end;
    }
    for (uint32_t i = 0; i < rank->span_count; i++)
        rank->spans[i] = own->spans[i];
}

void retime_store(struct model *model)
{
    EACH_RANK(rank, model->trace)
        store_times(rank, model_rank(model, rank));
}
