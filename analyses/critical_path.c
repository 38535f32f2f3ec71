/* The critical path runs back from the end of the last rank to finish, and at each wait of an Init thread
 * moves to the culprit. It can change rank at every message, so process 0 walks it, and asks the ranks'
 * processes for windows of their waits. */
#include "analyses/questions.h"
#include "analyses/support/tally.h"
#include "analyses/timing.h"

#define WINDOW_WAITS (1 << 19) /* of all ranks together */

/* The end of a wait. A culprit of -1 is the start of the rank's wall time. */
struct turn {
    int64_t time;
    int32_t culprit;
    uint32_t event;
};

struct position {
    int64_t time;
    int32_t rank;    /* -1 once the walk has ended */
    uint32_t before; /* only waits of earlier events are left, so that the walk cannot go round */
};

struct window {
    struct column turns; /* the latest first */
    size_t next;
    uint32_t before;
};

struct walk {
    struct trace *trace;
    struct window *windows; /* for each rank, on process 0 */
    struct mailbox mailbox; /* its own segments go to the ranks' processes */
    struct position position;
};

static void list_turns(const struct rank_trace *rank, const struct position *position, size_t wanted,
                       struct column *turns)
{
    int64_t start = rank->span_count ? rank->spans[0].start : position->time;
    for (uint32_t i = MIN(position->before, rank_events_before(rank, position->time)); i-- > 0;) {
        const struct event *event = &rank->events[i];
        if (!rank->waits[i] || event->thread || event->start + rank->waits[i] <= start)
            continue;
        *COLUMN_ADD(turns, struct turn) =
            (struct turn){event->start + rank->waits[i], rank->causes[i].culprit, i};
        if (COLUMN_COUNT(turns, struct turn) == wanted)
            return;
    }
    *COLUMN_ADD(turns, struct turn) = (struct turn){start, -1, 0};
}

/* Walks until it needs a window that it does not have. */
static void advance(struct walk *walk)
{
    struct position *position = &walk->position;
    while (position->rank >= 0) {
        struct window *window = &walk->windows[position->rank];
        if (window->next == COLUMN_COUNT(&window->turns, struct turn)) {
            position->before = window->before;
            return;
        }
        struct turn turn = COLUMN_ROWS(&window->turns, struct turn)[window->next++];
        window->before = turn.event;
        if (turn.culprit >= 0 && turn.time > position->time)
            continue;
        if (turn.time < position->time)
            *COLUMN_ADD(&walk->mailbox.out[walk->trace->owners[position->rank]],
                        struct matched_critical_segment) =
                (struct matched_critical_segment){position->rank, turn.time, position->time};
        *position = (struct position){turn.time, turn.culprit, 0};
    }
}

static struct position last_to_finish(const struct trace *trace)
{
    struct position last = {INT64_MIN, INT32_MAX, UINT32_MAX};
    EACH_RANK(rank, trace)
        if (rank->span_count && rank->spans[rank->span_count - 1].end > last.time)
            last = (struct position){rank->spans[rank->span_count - 1].end, rank->rank, UINT32_MAX};
    int64_t time = exchange_value(last.time, REDUCE_MOST);
    int64_t rank = exchange_value(last.time == time ? last.rank : INT32_MAX, REDUCE_LEAST);
    return (struct position){time, rank == INT32_MAX ? -1 : (int32_t)rank, UINT32_MAX};
}

/* Gives each of this process's ranks its segments, the latest first. */
static void walk_path(struct trace *trace, struct column *segments)
{
    struct walk walk = {trace, g_new0(struct window, process_self ? 1 : trace->size), mailbox_new(),
                        last_to_finish(trace)};
    size_t wanted = (size_t)CLAMP(WINDOW_WAITS / trace->size, 32, 16384);
    struct column shared = {0};
    for (int32_t rank = 0; process_self == 0 && rank < trace->size; rank++)
        walk.windows[rank].before = UINT32_MAX;
    while (walk.position.rank >= 0) {
        int owner = trace->owners[walk.position.rank];
        if (owner == process_self)
            list_turns(trace_rank(trace, walk.position.rank), &walk.position, wanted, &walk.mailbox.out[0]);
        mailbox_deliver(&walk.mailbox, 0);
        if (process_self == 0) {
            struct window *window = &walk.windows[walk.position.rank];
            window->turns.size = window->next = 0;
            column_append(&window->turns, walk.mailbox.in[owner].data, walk.mailbox.in[owner].size);
            advance(&walk);
        }
        mailbox_deliver(&walk.mailbox, 0);
        COLUMN_EACH(const struct matched_critical_segment, segment, &walk.mailbox.in[0])
            *COLUMN_ADD(&segments[segment->rank - trace->first_rank], struct span) =
                (struct span){segment->start, segment->end};
        memcpy(column_reset(&shared, sizeof walk.position), &walk.position, sizeof walk.position);
        exchange_broadcast(&shared, 0);
        memcpy(&walk.position, shared.data, sizeof walk.position);
    }
    for (int32_t rank = 0; process_self == 0 && rank < trace->size; rank++)
        column_free(&walk.windows[rank].turns);
    g_free(walk.windows);
    column_free(&shared);
    mailbox_free(&walk.mailbox);
}

static void add_time(struct tally *sums, int32_t rank, uint32_t site, int64_t computation, int64_t inside)
{
    if (!computation && !inside)
        return;
    struct matched_critical_site *sum = TALLY_ROW(sums, site, struct matched_critical_site);
    *sum = (struct matched_critical_site){rank, (int32_t)site, sum->computation + computation,
                                          sum->mpi_time + inside};
}

/* The segments serve as the spans of a wall clock, which then reads the rank's time on the path. */
static void sum_sites(struct trace *trace, const struct rank_trace *rank)
{
    struct wall_clock path = {rank->path, rank->path + rank->path_count, 0};
    struct tally sums = {0};
    int64_t reached = 0;
    for (const struct event *event = rank->events;
         path.span < path.end && event < rank->events + rank->event_count; event++) {
        if (event->end <= path.span->start || !event_is_boundary(trace, event))
            continue;
        int64_t entry = wall_clock_at(&path, event->start), exit = wall_clock_at(&path, event->end);
        add_time(&sums, rank->rank, event->site, entry - reached, exit - entry);
        reached = exit;
    }
    add_time(&sums, rank->rank, TRACE_NONE, wall_clock_at(&path, INT64_MAX) - reached, 0);
    tally_drain(&sums, &trace->tables[MATCHED_CRITICAL_SITE]);
}

void critical_path_find(struct trace *trace)
{
    g_autofree struct column *segments = g_new0(struct column, (size_t)trace->rank_count + 1);
    walk_path(trace, segments);
    size_t total = 0;
    for (int32_t i = 0; i < trace->rank_count; i++)
        total += segments[i].size;
    struct span *next = column_reset(&trace->path, total);
    EACH_RANK(rank, trace) {
        struct column *own = &segments[rank - trace->ranks];
        rank->path = next;
        rank->path_count = (uint32_t)COLUMN_COUNT(own, struct span);
        for (uint32_t i = rank->path_count; i-- > 0;)
            *next++ = COLUMN_ROWS(own, struct span)[i];
        column_free(own);
        sum_sites(trace, rank);
    }
}
