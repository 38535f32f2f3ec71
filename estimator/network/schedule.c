#include "estimator/network/schedule.h"

static void add_phase(struct schedule *schedule, struct phase phase, enum shape shape, enum load load,
                      bool reduces)
{
    phase.shape = shape;
    phase.load = load;
    phase.reduces = reduces;
    phase.rounds = phase.size < 2       ? 0
                   : shape < SHAPE_RING ? (int32_t)g_bit_storage((gulong)phase.size - 1)
                                        : phase.size - 1;
    schedule->phases[schedule->count++] = phase;
}

static enum algorithm algorithm_of(const struct curve *choices, int64_t bytes)
{
    int i = 0;
    while (i + 1 < choices->count && choices->points[i + 1].bytes <= bytes)
        i++;
    return (enum algorithm)choices->points[i].value;
}

/* A ring moves a vector in one piece for each member: scattered or reduced, and then gathered. */
static void add_pieces(struct schedule *schedule, struct phase phase, enum operation operation)
{
    phase.block = (phase.block + phase.size - 1) / phase.size;
    if (operation == OPERATION_BCAST)
        add_phase(schedule, phase, SHAPE_DOWN, LOAD_GROWING, false);
    else
        add_phase(schedule, phase, SHAPE_RING, LOAD_ONE, true);
    if (operation == OPERATION_REDUCE)
        add_phase(schedule, phase, SHAPE_UP, LOAD_GROWING, false);
    else
        add_phase(schedule, phase, SHAPE_RING, LOAD_ONE, false);
}

struct schedule schedule_of(const struct profile *profile, enum operation operation, int32_t size,
                            int64_t bytes)
{
    enum algorithm algorithm = algorithm_of(&profile->algorithms[operation], bytes);
    struct schedule schedule = {0};
    struct phase phase = {.size = size, .block = bytes};
    bool out = operation == OPERATION_BCAST || operation == OPERATION_SCATTER;
    bool in = operation == OPERATION_REDUCE || operation == OPERATION_GATHER;
    bool vector =
        operation == OPERATION_BCAST || operation == OPERATION_REDUCE || operation == OPERATION_ALLREDUCE;
    bool reduces = (vector && !out) || operation == OPERATION_REDUCE_SCATTER || operation == OPERATION_SCAN;
    enum load load = vector || operation == OPERATION_SCAN ? LOAD_ONE
                     : operation == OPERATION_ALLTOALL     ? LOAD_HALF
                                                           : LOAD_GROWING;
    if (algorithm == ALGORITHM_TREE) {
        if (!out)
            add_phase(&schedule, phase, SHAPE_UP, load, reduces);
        if (!in)
            add_phase(&schedule, phase, SHAPE_DOWN, load, false);
    } else if (algorithm == ALGORITHM_RECURSIVE_DOUBLING) {
        add_phase(&schedule, phase, operation == OPERATION_SCAN ? SHAPE_PREFIX : SHAPE_DOUBLING, load,
                  reduces);
    } else if (algorithm == ALGORITHM_PAIRWISE) {
        add_phase(&schedule, phase,
                  out  ? SHAPE_FAN_OUT
                  : in ? SHAPE_FAN_IN
                       : SHAPE_PAIRWISE,
                  LOAD_ONE, reduces);
    } else if (vector) {
        add_pieces(&schedule, phase, operation);
    } else {
        add_phase(&schedule, phase, SHAPE_RING, LOAD_ONE, reduces);
    }
    return schedule;
}

int32_t phase_distance(const struct phase *phase, int32_t round)
{
    if (phase->shape >= SHAPE_RING)
        return phase->shape == SHAPE_RING ? 1 : round + 1;
    return 1 << (phase->shape == SHAPE_DOWN ? phase->rounds - 1 - round : round);
}

/* `far` is the end of the message that is farther from the root, or for a shift its distance. */
static int64_t message_bytes(const struct phase *phase, int32_t distance, int32_t far)
{
    if (phase->load == LOAD_ONE)
        return phase->block;
    return phase->block * (phase->load == LOAD_HALF ? phase->size / 2 : MIN(distance, phase->size - far));
}

static struct turn rooted_turn(const struct phase *phase, int32_t distance, int32_t member)
{
    int32_t offset = phase_is_fan(phase) ? member : member & (2 * distance - 1);
    int32_t child = offset == 0 && member + distance < phase->size ? member + distance : -1;
    int32_t parent = offset == distance ? member - distance : -1;
    int64_t bytes = message_bytes(phase, distance, MAX(child, member));
    return phase->shape == SHAPE_DOWN || phase->shape == SHAPE_FAN_OUT ? (struct turn){child, parent, bytes}
                                                                       : (struct turn){parent, child, bytes};
}

struct turn phase_turn(const struct phase *phase, int32_t round, int32_t member)
{
    int32_t distance = phase_distance(phase, round), to = member + distance, from = member - distance;
    if (!phase_is_symmetric(phase))
        return rooted_turn(phase, distance, member);
    int64_t bytes = message_bytes(phase, distance, distance);
    if (phase_exchanges(phase))
        return (struct turn){member ^ distance, member ^ distance, bytes};
    if (phase->shape == SHAPE_PREFIX)
        return (struct turn){to < phase->size ? to : -1, MAX(from, -1), bytes};
    return (struct turn){to < phase->size ? to : to - phase->size, from < 0 ? from + phase->size : from,
                         bytes};
}
