/* What the tooltip and the details pane say of a call or a message. */
#pragma once

#include "viewer-gtk/data/target.h"

struct details {
    struct target target; /* completed */
    struct target
        other_end;   /* of its first message, or else the culprit of its wait; rank -1 if there is none */
    GString *markup; /* for Pango */
};

/* The target is an event or a message. `brief` keeps it to the size of a tooltip. */
struct details *details_new(struct loaded *loaded, struct target target, bool brief);
void details_free(struct details *details);
