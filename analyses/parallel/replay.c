/* A rank is played by its own process, or else all ranks by process 0, to which the others stream their
 * tapes. In a round each process plays until all its ranks wait, and then all exchange their letters. */
#include "analyses/parallel/replay.h"

#include "analyses/parallel/gates.h"
#include "analyses/support/sort.h"

#define TAPE_OPS (1 << 17) /* in the windows of all ranks together, so that they stay near the cache */
#define TRIAL_ROUNDS 256   /* over which progress is judged */
#define WORTHWHILE_OPS 200 /* a round and process: about what an exchange costs */
#define MANY_WAKES 32      /* which are worth an exchange of their own */
#define NO_WAITER (-1)
#define PREFETCHED_BYTES 320
#define FEW_JOBS 32 /* which insertion sorts more quickly */

enum letter_kind { LETTER_POST, LETTER_WAIT, LETTER_WAKE, LETTER_TAPE, LETTER_CLOCKS };

/* The last two kinds are followed by `count` operations or clocks. */
struct letter {
    uint64_t gate;
    int64_t time;
    int32_t rank;
    uint32_t kind, ticket, posts, waits, count;
};

enum player_state { PLAYER_READY, PLAYER_WAITING, PLAYER_WITHOUT_TAPE, PLAYER_ENDED };

struct player {
    struct column tape, clocks;
    int64_t clock, port; /* the second is when the port is free */
    size_t next;
    uint32_t ticket;
    enum player_state state;
    struct player *next_ready;
};

struct engine {
    const struct trace *trace;
    const struct replay_client *client;
    bool central;
    size_t window;
    struct player *players; /* for the ranks from first_player, which are this process's or else all */
    int32_t first_player, player_count;
    struct player *first_ready, *last_ready;
    struct gates gates;
    struct column jobs; /* scratch */
    struct mailbox mailbox;
    int64_t played, letters;
};

static inline int process_of(const struct engine *engine, int32_t rank)
{
    return engine->central ? 0 : engine->trace->owners[rank];
}

static inline struct player *player_of(const struct engine *engine, int32_t rank)
{
    return &engine->players[rank - engine->first_player];
}

static void send_letter(struct engine *engine, int process, struct letter letter,
                        const struct column *enclosure)
{
    *COLUMN_ADD(&engine->mailbox.out[process], struct letter) = letter;
    if (enclosure)
        column_append(&engine->mailbox.out[process], enclosure->data, enclosure->size);
    engine->letters++;
}

static inline void make_ready(struct engine *engine, struct player *player)
{
    player->state = PLAYER_READY;
    player->next_ready = NULL;
    *(engine->first_ready ? &engine->last_ready->next_ready : &engine->first_ready) = player;
    engine->last_ready = player;
}

/* Takes a rank through a gate of this time, and returns the operation's clock. */
static inline int64_t pass(struct player *player, const struct replay_op *op, int64_t time)
{
    return op->kind == REPLAY_JOB ? time : (player->clock = MAX(player->clock, time + op->delay));
}

static inline void wake(struct engine *engine, int32_t rank, uint32_t ticket, int64_t time)
{
    int process = process_of(engine, rank);
    if (G_UNLIKELY(process != process_self)) {
        send_letter(engine, process,
                    (struct letter){.kind = LETTER_WAKE, .time = time, .rank = rank, .ticket = ticket}, NULL);
        return;
    }
    struct player *player = player_of(engine, rank);
    if (player->state != PLAYER_WAITING || player->ticket != ticket)
        return;
    const struct replay_op *op = &COLUMN_ROWS(&player->tape, struct replay_op)[player->next];
    COLUMN_ROWS(&player->clocks, int64_t)[player->next++] = pass(player, op, time);
    make_ready(engine, player);
}

static inline void post(struct engine *engine, uint64_t key, int64_t time)
{
    struct map_entry *entry;
    struct gate *gate = gates_find(&engine->gates, key, &entry);
    gate->time = MAX(gate->time, time);
    if (++gate->posted < gate->needed)
        return;
    while (gate->waiters) {
        struct waiter waiter = gates_take_waiter(&engine->gates, gate);
        wake(engine, waiter.rank, waiter.ticket, gate->time);
    }
    if (gate->waits_left == 0)
        gates_forget(&engine->gates, gate, entry);
}

/* Returns whether the gate is open, and then its time. Otherwise the rank is woken later. */
static inline bool try_gate(struct engine *engine, const struct letter *wait, int64_t *time)
{
    struct map_entry *entry;
    struct gate *gate = gates_find(&engine->gates, wait->gate, &entry);
    if (wait->waits)
        gate->waits_left = (gate->waits_left == UINT32_MAX ? wait->waits : gate->waits_left) - 1;
    gate->needed = wait->posts;
    if (gate->posted < gate->needed) {
        if (wait->rank != NO_WAITER)
            gates_add_waiter(&engine->gates, gate, wait->rank, wait->ticket);
        return false;
    }
    *time = gate->time;
    if (gate->waits_left == 0 && !gate->waiters)
        gates_forget(&engine->gates, gate, entry);
    return true;
}

static int64_t serve(struct engine *engine, int64_t clock, const struct replay_op *jobs, const int64_t *times,
                     size_t count)
{
    struct sort_item *order = column_reset(&engine->jobs, count * sizeof *order);
    for (size_t i = 0; i < count; i++) {
        struct sort_item job = {times[i] + jobs[i].delay, i}, *place = &order[i];
        for (; count <= FEW_JOBS && place > order && place[-1].key > job.key; place--)
            *place = place[-1];
        *place = job;
    }
    if (count > FEW_JOBS)
        sort_items(&engine->jobs);
    COLUMN_EACH(const struct sort_item, job, &engine->jobs)
        clock = MAX(clock, job->key) + jobs[job->index].advance;
    return clock;
}

/* Sets the operation's clock, or returns false if the rank has to wait. */
static inline bool perform(struct engine *engine, struct player *player, int32_t rank,
                           const struct replay_op *op, int64_t *clock)
{
    if (op->kind != REPLAY_JOB)
        player->clock =
            engine->client->absolute ? MAX(player->clock, op->advance) : player->clock + op->advance;
    if (op->kind == REPLAY_SERVE)
        player->clock = serve(engine, player->clock, op - op->work, clock - op->work, (size_t)op->work);
    *clock = player->clock;
    if (op->kind == REPLAY_ADVANCE || op->kind == REPLAY_SERVE)
        return true;
    int process = process_of(engine, op->home);
    int64_t time = player->clock + op->delay;
    if (op->kind == REPLAY_SEND) {
        int64_t start = MAX(player->clock, player->port);
        player->port = start + op->work;
        time = start + op->delay;
    }
    if (op->kind == REPLAY_POST || op->kind == REPLAY_SEND) {
        if (G_LIKELY(process == process_self))
            post(engine, op->gate, time);
        else
            send_letter(engine, process, (struct letter){.kind = LETTER_POST, .gate = op->gate, .time = time},
                        NULL);
        return true;
    }
    bool skips = op->kind == REPLAY_SKIP;
    struct letter wait = {op->gate,  0, skips ? NO_WAITER : rank, LETTER_WAIT, ++player->ticket, op->posts,
                          op->waits, 0};
    if (G_UNLIKELY(process != process_self)) {
        send_letter(engine, process, wait, NULL);
        return skips;
    }
    if (!try_gate(engine, &wait, &time) || skips)
        return skips;
    *clock = pass(player, op, time);
    return true;
}

static void start_tape(struct engine *engine, struct player *player)
{
    size_t count = COLUMN_COUNT(&player->tape, struct replay_op);
    column_reset(&player->clocks, count * sizeof(int64_t));
    player->next = 0;
    player->state = PLAYER_ENDED;
    if (count)
        make_ready(engine, player);
}

/* On the rank's own process: hands the client the clocks of the last window, and gets the next. */
static void renew_tape(struct engine *engine, int32_t number, const int64_t *clocks)
{
    const struct replay_client *client = engine->client;
    struct rank_trace *rank = trace_rank(engine->trace, number);
    struct player *player = player_of(engine, number);
    if (player->tape.size)
        client->take(client->context, rank, COLUMN_ROWS(&player->tape, struct replay_op), clocks,
                     COLUMN_COUNT(&player->tape, struct replay_op));
    player->tape.size = 0;
    client->fill(client->context, rank, &player->tape, engine->window);
    if (process_of(engine, number) == process_self)
        start_tape(engine, player);
    else
        send_letter(engine, 0,
                    (struct letter){.kind = LETTER_TAPE,
                                    .rank = number,
                                    .count = (uint32_t)COLUMN_COUNT(&player->tape, struct replay_op)},
                    &player->tape);
}

static void play(struct engine *engine, struct player *player)
{
    int32_t rank = (int32_t)(player - engine->players) + engine->first_player;
    const struct replay_op *ops = COLUMN_ROWS(&player->tape, struct replay_op);
    size_t count = COLUMN_COUNT(&player->tape, struct replay_op), next = player->next;
    int64_t *clocks = COLUMN_ROWS(&player->clocks, int64_t);
    while (next < count && perform(engine, player, rank, &ops[next], &clocks[next]))
        next++;
    engine->played += (int64_t)(next - player->next) + 1;
    player->next = next;
    player->state = next < count ? PLAYER_WAITING : PLAYER_WITHOUT_TAPE;
    int owner = engine->trace->owners[rank];
    if (next == count && owner == process_self)
        renew_tape(engine, rank, clocks);
    else if (next == count)
        send_letter(engine, owner,
                    (struct letter){.kind = LETTER_CLOCKS, .rank = rank, .count = (uint32_t)count},
                    &player->clocks);
}

/* Returns the size of what follows the letter. */
static size_t open_letter(struct engine *engine, const struct letter *letter)
{
    int64_t time;
    switch (letter->kind) {
    case LETTER_POST:
        post(engine, letter->gate, letter->time);
        return 0;
    case LETTER_WAIT:
        if (try_gate(engine, letter, &time) && letter->rank != NO_WAITER)
            wake(engine, letter->rank, letter->ticket, time);
        return 0;
    case LETTER_WAKE:
        wake(engine, letter->rank, letter->ticket, letter->time);
        return 0;
    case LETTER_CLOCKS:
        renew_tape(engine, letter->rank, (const int64_t *)(letter + 1));
        return letter->count * sizeof(int64_t);
    default: {
        struct player *player = player_of(engine, letter->rank);
        player->tape.size = 0;
        column_append(&player->tape, letter + 1, letter->count * sizeof(struct replay_op));
        start_tape(engine, player);
        return letter->count * sizeof(struct replay_op);
    }
    }
}

/* Returns whether any process had anything to say or left to play. */
static bool play_round(struct engine *engine)
{
    /* Bounded, so that ranks which never wait do not pile up letters. */
    int64_t limit = engine->played + TAPE_OPS;
    /* A gate that woke many ranks elsewhere woke as many here. If those were played first, the processes
     * would take turns. */
    if (!engine->central && engine->letters >= MANY_WAKES)
        limit = 0;
    while (engine->first_ready && engine->played < limit) {
        struct player *player = engine->first_ready;
        const struct player *following = engine->first_ready = player->next_ready;
        if (following) { /* with many ranks, its tape has left the cache since its last turn */
            prefetch_bytes(following->tape.data + following->next * sizeof(struct replay_op),
                           PREFETCHED_BYTES);
            __builtin_prefetch(following->clocks.data + following->next * sizeof(int64_t), 1);
        }
        play(engine, player);
    }
    bool busy = mailbox_deliver(&engine->mailbox, engine->letters + (engine->first_ready != NULL)) > 0;
    engine->letters = 0;
    for (int process = 0; process < process_count; process++) {
        const struct column *in = &engine->mailbox.in[process];
        for (size_t offset = 0; offset < in->size; offset += sizeof(struct letter))
            offset += open_letter(engine, (const struct letter *)(in->data + offset));
    }
    return busy;
}

/* When nothing moves. Returns false if that is because all ranks have ended. */
static bool break_deadlock(struct engine *engine, struct replay_result *result)
{
    const struct player *earliest = NULL;
    for (const struct player *player = engine->players; player < engine->players + engine->player_count;
         player++)
        if (player->state == PLAYER_WAITING && (!earliest || player->clock < earliest->clock))
            earliest = player;
    int64_t clock = exchange_value(earliest ? earliest->clock : INT64_MAX, REDUCE_LEAST), own = INT64_MAX;
    const struct replay_op *op =
        earliest ? &COLUMN_ROWS(&earliest->tape, struct replay_op)[earliest->next] : NULL;
    if (earliest && earliest->clock == clock)
        own = (int64_t)key_pair((uint32_t)(earliest - engine->players + engine->first_player), op->note);
    int64_t chosen = exchange_value(own, REDUCE_LEAST);
    if (chosen == INT64_MAX)
        return false;
    if (result->deadlocks++ == 0)
        *result = (struct replay_result){1, (int32_t)(chosen >> 32), (uint32_t)chosen};
    if (earliest && chosen == own)
        wake(engine, (int32_t)(chosen >> 32), earliest->ticket, INT64_MIN / 2);
    return !engine->client->stops;
}

/* Returns false if the rounds do so little that one process would be quicker. */
static bool play_all(struct engine *engine, struct replay_result *result)
{
    int64_t judged = 0, rounds = 0;
    do {
        while (play_round(engine)) {
            if (engine->central || ++rounds % TRIAL_ROUNDS)
                continue;
            int64_t played = exchange_value(engine->played, REDUCE_SUM);
            if (played < rounds * WORTHWHILE_OPS * process_count &&
                played - judged < (int64_t)TRIAL_ROUNDS * WORTHWHILE_OPS * process_count)
                return false;
            judged = played;
        }
    } while (break_deadlock(engine, result));
    return true;
}

static bool attempt(const struct trace *trace, const struct replay_client *client, bool central,
                    struct replay_result *result)
{
    bool plays_all = central && process_self == 0;
    struct engine engine = {.trace = trace,
                            .client = client,
                            .central = central,
                            .first_player = plays_all ? 0 : trace->first_rank,
                            .player_count = plays_all ? trace->size : trace->rank_count,
                            .mailbox = mailbox_new()};
    engine.window = (size_t)CLAMP(TAPE_OPS / MAX(central ? trace->size : trace->rank_count, 1), 64, 4096);
    engine.players = g_new0(struct player, (size_t)engine.player_count + 1);
    *result = (struct replay_result){0};
    client->rewind(client->context);
    EACH_RANK(rank, trace)
        renew_tape(&engine, rank->rank, NULL);
    bool finished = play_all(&engine, result);
    for (int32_t i = 0; i < engine.player_count; i++) {
        column_free(&engine.players[i].tape);
        column_free(&engine.players[i].clocks);
    }
    g_free(engine.players);
    gates_free(&engine.gates);
    column_free(&engine.jobs);
    mailbox_free(&engine.mailbox);
    return finished;
}

struct replay_result replay_run(const struct trace *trace, const struct replay_client *client)
{
    struct replay_result result;
    if (process_count == 1 || !attempt(trace, client, false, &result))
        attempt(trace, client, true, &result);
    return result;
}
