#include "estimator/timing/lane.h"

static void post(struct lane *lane, const struct deferred *post)
{
    struct replay_op *op =
        lane_add(lane, post->port < 0 ? REPLAY_POST : REPLAY_SEND, post->gate, post->home, post->delay);
    if (post->port >= 0)
        op->work = post->port;
}

void lane_defer(struct lane *lane, struct deferred deferred)
{
    if (lane->passage->costs.network.parallel_progress)
        post(lane, &deferred);
    else
        *COLUMN_ADD(&lane->deferred, struct deferred) = deferred;
}

void lane_progress(struct lane *lane, bool waits)
{
    struct deferred *kept = COLUMN_ROWS(&lane->deferred, struct deferred);
    COLUMN_EACH(const struct deferred, deferred, &lane->deferred)
        if (waits || deferred->useful <= lane->elapsed)
            post(lane, deferred);
        else
            *kept++ = *deferred;
    lane->deferred.size = (size_t)((char *)kept - lane->deferred.data);
}

static struct replay_op *add_wait(struct lane *lane, enum replay_kind kind, const struct job *job,
                                  int64_t delay)
{
    struct replay_op *op = lane_add(lane, kind, job->gate, job->home, delay);
    op->posts = job->posts;
    op->waits = job->waits;
    return op;
}

/* Jobs do not move the clock, so the advance so far can wait for the operation that serves them. */
static void serve_in_order(struct lane *lane, const struct column *jobs)
{
    int64_t advance = lane->advance;
    COLUMN_EACH(const struct job, job, jobs) {
        add_wait(lane, REPLAY_JOB, job, job->delay)->advance = job->work;
        lane->elapsed += job->work;
        if (job->start)
            lane_mark(lane, job->start);
    }
    lane->advance = advance;
    lane_add(lane, REPLAY_SERVE, 0, 0, 0)->work = (int64_t)COLUMN_COUNT(jobs, struct job);
}

bool lane_serve(struct lane *lane)
{
    struct column *jobs = &lane->passage->jobs;
    if (!jobs->size)
        return false;
    if (lane->deferred.size)
        lane_progress(lane, true);
    lane_advance(lane, lane->passage->wake_up);
    lane->passage->wake_up = 0;
    const struct job *first = COLUMN_ROWS(jobs, struct job);
    if (jobs->size > sizeof *first || first->start) {
        serve_in_order(lane, jobs);
    } else {
        add_wait(lane, REPLAY_WAIT, first, first->delay);
        lane_advance(lane, first->work);
    }
    COLUMN_EACH(const struct job, job, jobs)
        if (job->floor >= 0)
            add_wait(lane, REPLAY_WAIT, job, job->floor);
    jobs->size = 0;
    return true;
}

/* From the start of a transfer until the receiver can begin its work, which ends with the message. */
static int64_t lead_time(const struct message *message)
{
    return MAX(message->cost->latency + message->transfer - message->cost->receive, 0) +
           message->added_latency;
}

static int64_t handshake_time(const struct message *message)
{
    return message->cost->handshake + message->added_latency;
}

/* The gate of an eager message opens when its receiver can begin, and that of a rendezvous when its transfer
 * starts. */
void message_start_send(struct lane *lane, const struct message *message)
{
    const struct cost *cost = message->cost;
    struct deferred first = {message->gate, message->receiver, 0, cost->uses_port ? message->transfer : -1,
                             0};
    if (lane->unanswered == message->receiver)
        lane->unanswered = -1;
    if (!message->rendezvous) {
        if (message->start)
            lane_mark(lane, message->start);
        first.delay = lead_time(message);
        post(lane, &first);
        lane_advance(lane, cost->send);
        return;
    }
    int64_t round_trip = 2 * handshake_time(message);
    if (cost->push) {
        first.useful = lane->elapsed + round_trip;
        lane_defer(lane, first);
        first.port = -1;
    }
    first.delay = round_trip;
    post(lane, &first);
    lane_advance(lane, cost->request);
}

void message_start_receive(struct lane *lane, const struct message *message)
{
    if (message->rendezvous)
        lane_defer(lane, (struct deferred){message->gate, message->receiver, handshake_time(message), -1, 0});
}

static struct job rendezvous_job(const struct message *message, int64_t delay, int64_t work, int64_t floor)
{
    return (struct job){message->gate, message->receiver, 2U + message->cost->push, 3, delay, work,
                        floor,         message->start};
}

int64_t message_hold_time(const struct message *message)
{
    return message->cost->pull ? lead_time(message) + message->cost->receive + handshake_time(message)
                               : message->transfer;
}

void message_finish_send(struct lane *lane, const struct message *message)
{
    if (message->rendezvous)
        lane_add_job(lane, rendezvous_job(message, 0, message->cost->send, message_hold_time(message)));
}

/* An answer carries the acknowledgement of a message. If a second comes first, the receiver sends one apart.
 * Among the messages of one call, that is part of the receive overhead. */
static int64_t acknowledge(struct lane *lane, const struct message *message)
{
    bool is_second = lane->unanswered == message->sender;
    lane->unanswered = is_second ? -1 : message->sender;
    return is_second && !lane->passage->jobs.size ? message->cost->acknowledgement : 0;
}

/* Work that is done elsewhere still has to be over before the message counts as arrived. */
void message_finish_receive(struct lane *lane, const struct message *message, int64_t done)
{
    const struct cost *cost = message->cost;
    if (message->rendezvous) {
        lane_add_job(lane, rendezvous_job(message, lead_time(message) + done, cost->receive - done, -1));
        return;
    }
    int64_t elsewhere = MAX(cost->wake_up, done),
            work = cost->receive - elsewhere + acknowledge(lane, message);
    lane->passage->wake_up = MAX(lane->passage->wake_up, cost->wake_up - done);
    lane_add_job(lane, (struct job){message->gate, message->receiver, 1, 1, elsewhere, work, -1, NULL});
}

/* The target takes no part. The operation is complete when an answer is back. */
void lane_one_sided(struct lane *lane, const struct volume *volume)
{
    struct passage *passage = lane->passage;
    int32_t rank = lane->rank->rank;
    const struct cost *cost = costs_find(&passage->costs, model_link(passage->model, rank, volume->target),
                                         volume->sent + volume->received);
    int64_t added = volume->target == rank ? 0 : 2 * passage->costs.added_latency;
    post(lane,
         &(struct deferred){replay_gate(GATE_EPOCH, rank, lane->epoch), rank,
                            cost->latency + cost->transfer + cost->handshake + added, cost->transfer, 0});
    lane->epoch_operations++;
    lane_advance(lane, volume->sent ? cost->send : cost->request);
}

bool lane_close_epoch(struct lane *lane)
{
    if (!lane->epoch_operations)
        return false;
    int32_t rank = lane->rank->rank;
    lane_add_job(lane, (struct job){replay_gate(GATE_EPOCH, rank, lane->epoch++), rank,
                                    lane->epoch_operations, 1, 0, 0, -1, NULL});
    lane->epoch_operations = 0;
    return lane_serve(lane);
}
