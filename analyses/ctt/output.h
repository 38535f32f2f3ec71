/* What ctt prints on standard output, as text or CSV. */
#pragma once

#include "analyses/ctt/profile.h"
#include "analyses/support/text.h"

#define OUTPUT_WIDTH 200

struct output {
    bool csv;
    bool every_rank; /* even if there are many */
    size_t entries;  /* the most for a function */
    size_t calls;    /* the most single calls in all */
};

bool output_listing(struct profile *profile, const struct output *output, GError **error);
void output_calls(const struct profile *profile, const struct output *output);
void output_difference(const struct profile *before, const struct profile *after,
                       const struct output *output);

/* "solver: ranks 0-3 of 8, 1.20 s a rank" */
void output_put_title(const char *prefix, const struct profile *profile);

/* "solver.c:88 in solve" */
struct text output_frame(const struct frame *frame);

/* The frames, innermost first, joined by " < ". The caller frees it. */
char *output_stack(const struct frame *stack);

#define OUTPUT_CSV_PLACE "function,layer,symbol,file,line,stack"
void output_append_place(GString *line, const struct function *function, const struct frame *stack);
