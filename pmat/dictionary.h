/* Gives one number to each module, function, site, communicator and counter that several ranks name. A
 * process first merges the tables of its ranks, and process 0 then merges those of the processes. */
#pragma once

#include "analyses/support/tally.h"
#include "collect/format/reader.h"

/* A channel is a communicator, or a window, file or persistent channel that is shown as its owner. */
enum word { WORD_MODULE, WORD_FUNCTION, WORD_SITE, WORD_CHANNEL, WORD_NAME, WORD_COUNTER, WORD_COUNT };

/* Rows of a rank's tables. In a channel's row, `spare` counts its collectives. Counters are trace_name. */
struct dictionary {
    struct tally words[WORD_COUNT];
};

/* For each row of what was merged, its uint32_t number in the dictionary. */
struct numbering {
    struct column numbers[WORD_COUNT];
};

void dictionary_add_rank(struct dictionary *dictionary, const struct rank_reader *reader,
                         struct numbering *numbering);

/* On process 0, fills `all`, and a numbering for each process. */
void dictionary_merge(const struct dictionary *own, struct dictionary *all, struct numbering *numberings);

void dictionary_free(struct dictionary *dictionary);
void numbering_free(struct numbering *numbering);

#define DICTIONARY_ROWS(dictionary, word, type) COLUMN_ROWS(&(dictionary)->words[word].rows, type)

static inline uint32_t number_of(const struct numbering *numbering, enum word word, uint32_t row)
{
    return row == TRACE_NONE ? row : COLUMN_ROWS(&numbering->numbers[word], uint32_t)[row];
}
