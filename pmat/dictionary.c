#include "pmat/dictionary.h"

#include "analyses/parallel/exchange.h"

union entry {
    struct trace_module module;
    struct trace_function function;
    struct trace_site site;
    struct trace_communicator channel;
    struct trace_name name;
};

static const size_t sizes[WORD_COUNT] = {sizeof(struct trace_module), sizeof(struct trace_function),
                                         sizeof(struct trace_site),   sizeof(struct trace_communicator),
                                         sizeof(struct trace_name),   sizeof(struct trace_name)};

/* Makes an entry refer to the dictionary's rows, and returns what identifies it. */
static uint64_t translate(union entry *entry, enum word word, const struct numbering *numbering)
{
    struct trace_module *module = &entry->module;
    struct trace_function *function = &entry->function;
    struct trace_site *site = &entry->site;
    switch (word) {
    case WORD_MODULE:
        return hash_text(
            hash_text(hash_mix((uint64_t)module->size, (uint64_t)module->modified), module->build_id),
            module->path);
    case WORD_FUNCTION:
        function->module = number_of(numbering, WORD_MODULE, function->module);
        return hash_text(hash_mix(function->offset, key_pair(function->module, function->layer)),
                         function->name);
    case WORD_SITE:
        site->module = number_of(numbering, WORD_MODULE, site->module);
        site->caller = number_of(numbering, WORD_SITE, site->caller);
        site->function = number_of(numbering, WORD_FUNCTION, site->function);
        return hash_mix(key_of_four(site->module, site->caller, site->function, 0), site->offset);
    case WORD_CHANNEL:
        entry->channel.owner = number_of(numbering, WORD_CHANNEL, entry->channel.owner);
        entry->channel.site = number_of(numbering, WORD_SITE, entry->channel.site);
        return entry->channel.identity;
    case WORD_NAME:
        return entry->name.comm = number_of(numbering, WORD_CHANNEL, entry->name.comm);
    default:
        return hash_text(0, entry->name.name);
    }
}

/* The first to describe a thing wins. */
static void add_rows(struct dictionary *dictionary, enum word word, const void *rows, size_t count,
                     struct numbering *numbering)
{
    struct tally *tally = &dictionary->words[word];
    size_t size = sizes[word];
    for (size_t i = 0; i < count; i++) {
        union entry entry;
        memcpy(&entry, (const char *)rows + i * size, size);
        size_t known = tally->rows.size;
        char *row = tally_row(tally, translate(&entry, word, numbering), size);
        if (tally->rows.size > known)
            memcpy(row, &entry, size);
        if (word == WORD_CHANNEL) {
            struct trace_communicator *channel = (struct trace_communicator *)row;
            channel->spare = MAX(channel->spare, entry.channel.spare);
        }
        *COLUMN_ADD(&numbering->numbers[word], uint32_t) =
            (uint32_t)((size_t)(row - tally->rows.data) / size);
    }
}

void dictionary_add_rank(struct dictionary *dictionary, const struct rank_reader *reader,
                         struct numbering *numbering)
{
    const size_t *counts = reader->counts;
    for (int word = 0; word < WORD_COUNT; word++)
        numbering->numbers[word].size = 0;
    add_rows(dictionary, WORD_MODULE, reader->modules, counts[TABLE_MODULE], numbering);
    add_rows(dictionary, WORD_FUNCTION, reader->functions, counts[TABLE_FUNCTION], numbering);
    add_rows(dictionary, WORD_SITE, reader->sites, counts[TABLE_SITE], numbering);
    for (size_t i = 0; i < counts[TABLE_COMMUNICATOR]; i++) {
        struct trace_communicator channel = reader->communicators[i];
        channel.spare = 0;
        add_rows(dictionary, WORD_CHANNEL, &channel, 1, numbering);
    }
    for (size_t i = counts[TABLE_NAME]; i > 0; i--) /* a rank's last name for it counts */
        add_rows(dictionary, WORD_NAME, &reader->names[i - 1], 1, numbering);
    const char *name;
    for (size_t i = 0; i < TRACE_MAX_COUNTERS && (name = rank_reader_setting(reader, SETTING_COUNTER, i));
         i++) {
        struct trace_name counter = {0};
        g_strlcpy(counter.name, name, sizeof counter.name);
        add_rows(dictionary, WORD_COUNTER, &counter, 1, numbering);
    }
}

void dictionary_merge(const struct dictionary *own, struct dictionary *all, struct numbering *numberings)
{
    struct mailbox mailbox = mailbox_new();
    for (int word = 0; word < WORD_COUNT; word++) {
        column_append(&mailbox.out[0], own->words[word].rows.data, own->words[word].rows.size);
        mailbox_deliver(&mailbox, 0);
        for (int process = 0; process < process_count; process++)
            add_rows(all, word, mailbox.in[process].data, mailbox.in[process].size / sizes[word],
                     &numberings[process]);
    }
    mailbox_free(&mailbox);
}

void dictionary_free(struct dictionary *dictionary)
{
    for (int word = 0; word < WORD_COUNT; word++)
        tally_free(&dictionary->words[word]);
}

void numbering_free(struct numbering *numbering)
{
    for (int word = 0; word < WORD_COUNT; word++)
        column_free(&numbering->numbers[word]);
}
