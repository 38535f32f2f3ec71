/* Pairs sends with receives by MPI's rule: on one channel of sender, receiver, communicator and tag, the nth
 * receive posted takes the nth send. A wildcard counts on the channel that its status named. */
#pragma once

#include "analyses/trace.h"

/* Sets each end's partner. */
void match_messages(struct trace *trace);
