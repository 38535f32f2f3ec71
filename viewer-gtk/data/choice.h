/* What to load from a file: the choices of the load dialog, and of the flags. */
#pragma once

#include "viewer-gtk/data/store.h"

#define CHOICE_SMALL_RUN 32 /* with no more ranks than this, all are loaded by default */
#define CHOICE_MAX_THREADS 64

/* The first three are the values of /messages/mode. */
enum link_type { LINK_STANDARD, LINK_BUFFERED, LINK_SYNCHRONOUS, LINK_COLLECTIVE, LINK_TRANSFER, LINK_TYPES };
extern const char *const link_type_names[LINK_TYPES];

struct choice {
    int fastest, slowest;
    bool by_node;           /* those two count nodes */
    GByteArray *ticked;     /* by rank */
    GByteArray *ignored;    /* by function */
    unsigned ignored_links; /* bits, by link_type */
    double first_percent, last_percent;
    int threads;
};

/* As typed: NULL, or -1, where not given. */
struct choice_flags {
    int fastest, slowest, threads;
    gboolean by_node;
    char *ranks, *nodes, *ignore, *ignore_messages, *range;
};

#define CHOICE_NO_FLAGS ((struct choice_flags){.fastest = -1, .slowest = -1, .threads = -1})

bool choice_flags_name_ranks(const struct choice_flags *flags);
struct choice *choice_new(struct store *store, const struct choice_flags *flags, GError **error);
struct choice *choice_copy(const struct choice *choice);
void choice_free(struct choice *choice);
typedef struct choice Choice;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Choice, choice_free)

/* Adds ranks, as in "0,4-7" or "all". */
bool choice_tick(struct choice *choice, const char *list, GError **error);

enum pace { PACE_LEFT_OUT, PACE_TICKED, PACE_FASTEST, PACE_SLOWEST };

/* For each rank, why it is loaded. The caller frees it. */
uint8_t *choice_resolve(const struct choice *choice, const struct store *store);
