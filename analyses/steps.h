/* The starts and completions of a rank's sends, receives and collectives, in the order in which they
 * happened: what the clients of the replay engine write their tapes from. A call's starts come before its
 * completions, and so do those of any calls that began during it. Unmatched ends are left out, and so are the
 * post of a receive and the completion of its send, unless the one held up the other. */
#pragma once

#include "analyses/trace.h"

enum step_kind { STEP_RECEIVE, STEP_SEND, STEP_PART, STEP_SEND_DONE, STEP_RECEIVE_DONE, STEP_PART_DONE };

struct step {
    uint32_t index : 29, kind : 3; /* among the rank's sends, receives or parts */
};

struct step_cursor {
    const struct step *first, *next, *end;
};

struct steps {
    struct column all;
    struct step_cursor *cursors; /* for each of this process's ranks */
};

struct steps steps_build(const struct trace *trace);
void steps_rewind(const struct trace *trace, struct steps *steps);
void steps_free(struct steps *steps);

static inline uint32_t step_event(const struct rank_trace *rank, struct step step)
{
    switch (step.kind) {
    case STEP_RECEIVE:
        return rank->receives[step.index].event;
    case STEP_SEND:
        return rank->sends[step.index].event;
    case STEP_PART:
        return rank->parts[step.index].event;
    case STEP_SEND_DONE:
        return rank->sends[step.index].done;
    case STEP_RECEIVE_DONE:
        return rank->receives[step.index].done;
    default:
        return rank->parts[step.index].done;
    }
}
