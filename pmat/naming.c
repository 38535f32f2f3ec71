#include "pmat/naming.h"

#include "analyses/support/tool.h"
#include "analyses/symbols.h"

/* What a process needs to know of each of its channels. */
struct channel {
    int64_t first_instance;
    uint32_t number, comm;
};

struct namer {
    struct trace *trace;
    struct dictionary all;
    struct numbering rows; /* of the matched file, for the words of `all` */
    struct symbols *symbols;
    struct column channels;
};

static const char *keep(const struct namer *namer, const char *text)
{
    return g_string_chunk_insert_const(namer->trace->strings, text);
}

static const struct trace_module *module_at(const struct namer *namer, uint32_t module)
{
    return module == TRACE_NONE ? NULL
                                : &DICTIONARY_ROWS(&namer->all, WORD_MODULE, struct trace_module)[module];
}

/* Numbers the next word by the row with this key, which is added if it is new. */
static void number_row(struct namer *namer, enum word word, struct tally *table, uint64_t key,
                       const void *row, size_t size)
{
    size_t known = table->rows.size;
    char *place = tally_row(table, key, size);
    if (table->rows.size > known)
        memcpy(place, row, size);
    *COLUMN_ADD(&namer->rows.numbers[word], uint32_t) = (uint32_t)((size_t)(place - table->rows.data) / size);
}

static void name_functions(struct namer *namer)
{
    struct tally table = {0};
    COLUMN_EACH(const struct trace_function, function, &namer->all.words[WORD_FUNCTION].rows) {
        const struct trace_module *module = module_at(namer, function->module);
        struct matched_function row = {
            keep(namer, module ? symbols_function(namer->symbols, module, function->offset) : function->name),
            trace_layer_names[function->layer]};
        number_row(namer, WORD_FUNCTION, &table, hash_text(function->layer, row.name), &row, sizeof row);
    }
    tally_drain(&table, &namer->trace->tables[MATCHED_FUNCTION]);
}

static void name_sites(struct namer *namer)
{
    struct tally table = {0};
    COLUMN_EACH(const struct trace_site, site, &namer->all.words[WORD_SITE].rows) {
        const struct trace_module *module = module_at(namer, site->module);
        struct place place =
            module ? symbols_place(namer->symbols, module, site->offset) : (struct place){"", "", 0};
        struct matched_site row = {.symbol = keep(namer, place.symbol),
                                   .file = keep(namer, place.file),
                                   .line = place.line,
                                   .module = keep(namer, module ? module->path : ""),
                                   .caller = (int32_t)number_of(&namer->rows, WORD_SITE, site->caller),
                                   .function =
                                       (int32_t)number_of(&namer->rows, WORD_FUNCTION, site->function),
                                   .address = (int64_t)site->offset};
        uint64_t key = key_of_four((uint32_t)row.caller, (uint32_t)row.function, (uint32_t)row.line, 0);
        key = hash_text(hash_text(hash_text(key, row.symbol), row.file), row.module);
        number_row(namer, WORD_SITE, &table, hash_mix(key, row.line ? 0 : site->offset), &row, sizeof row);
    }
    tally_drain(&table, &namer->trace->tables[MATCHED_SITE]);
}

static struct matched_communicator describe_communicator(const struct namer *namer, uint32_t number)
{
    const struct trace *trace = namer->trace;
    const struct trace_communicator *stored =
        &DICTIONARY_ROWS(&namer->all, WORD_CHANNEL, struct trace_communicator)[number];
    const struct trace_name *name = tally_find(&namer->all.words[WORD_NAME], number);
    int32_t site = (int32_t)number_of(&namer->rows, WORD_SITE, stored->site);
    int32_t maker = site < 0 ? -1 : TRACE_ROWS(trace, SITE, site)[site].function;
    return (struct matched_communicator){name        ? keep(namer, name->name)
                                         : maker < 0 ? ""
                                                     : TRACE_ROWS(trace, FUNCTION, function)[maker].name,
                                         stored->size, site};
}

static void name_channels(struct namer *namer, struct column *hidden)
{
    const struct column *stored = &namer->all.words[WORD_CHANNEL].rows;
    uint32_t shown = 0, comms = 0, number = 0;
    COLUMN_EACH(const struct trace_communicator, row, stored)
        shown += row->owner == TRACE_NONE;
    COLUMN_EACH(const struct trace_communicator, row, stored) {
        struct channel channel = {namer->trace->instance_count, comms, comms};
        if (row->owner == TRACE_NONE) {
            TRACE_ADD(namer->trace, COMMUNICATOR, communicator) = describe_communicator(namer, number);
            comms++;
        } else {
            channel.number = shown + (uint32_t)COLUMN_COUNT(hidden, uint32_t);
            channel.comm = COLUMN_ROWS(&namer->channels, struct channel)[row->owner].comm;
            *COLUMN_ADD(hidden, uint32_t) = channel.comm;
        }
        *COLUMN_ADD(&namer->channels, struct channel) = channel;
        namer->trace->instance_count += row->spare;
        number++;
    }
}

static void name_all(struct namer *namer, const char *const *symbol_folders, struct column *hidden)
{
    namer->symbols = symbols_new(symbol_folders);
    name_functions(namer);
    name_sites(namer);
    name_channels(namer, hidden);
    uint32_t counters = 0;
    COLUMN_EACH(const struct trace_name, counter, &namer->all.words[WORD_COUNTER].rows) {
        TRACE_ADD(namer->trace, COUNTER, counter) = (struct matched_counter){keep(namer, counter->name)};
        *COLUMN_ADD(&namer->rows.numbers[WORD_COUNTER], uint32_t) = counters++;
    }
    tool_note(symbols_warnings(namer->symbols));
    symbols_free(namer->symbols);
}

/* Gives each process, for each of its own words, that word's value in `values`, which process 0 has. */
static void hand_back(const struct numbering *numberings, enum word word, const struct column *values,
                      size_t size, struct column *own)
{
    struct mailbox mailbox = mailbox_new();
    for (int process = 0; process < process_count; process++)
        COLUMN_EACH(const uint32_t, number, &numberings[process].numbers[word])
            column_append(&mailbox.out[process], values->data + *number * size, size);
    mailbox_deliver(&mailbox, 0);
    column_append(own, mailbox.in[0].data, mailbox.in[0].size);
    mailbox_free(&mailbox);
}

static void renumber_channels(struct trace *trace, const struct channel *channels)
{
    for (int list = LIST_SENDS; list <= LIST_RECEIVES; list++)
        COLUMN_EACH(struct end, end, &trace->lists[list])
            end->comm = end->comm == TRACE_NONE ? TRACE_NONE : channels[end->comm].number;
    COLUMN_EACH(struct part, part, &trace->lists[LIST_PARTS]) {
        part->instance += channels[part->comm].first_instance;
        part->comm = channels[part->comm].comm;
    }
    COLUMN_EACH(struct volume, volume, &trace->lists[LIST_VOLUMES])
        volume->comm = volume->comm == TRACE_NONE ? TRACE_NONE : channels[volume->comm].comm;
    COLUMN_EACH(struct neighbour, neighbour, &trace->lists[LIST_NEIGHBOURS])
        neighbour->comm = channels[neighbour->comm].comm;
    COLUMN_EACH(struct membership, membership, &trace->lists[LIST_MEMBERSHIPS])
        membership->comm = channels[membership->comm].comm;
}

static void renumber_words(struct trace *trace, const struct numbering *rows)
{
    COLUMN_EACH(struct event, event, &trace->lists[LIST_EVENTS])
        event->site = number_of(rows, WORD_SITE, event->site);
    COLUMN_EACH(struct poll, poll, &trace->lists[LIST_POLLS])
        poll->site = number_of(rows, WORD_SITE, poll->site);
    COLUMN_EACH(struct extra, extra, &trace->lists[LIST_EXTRAS])
        extra->signature.site = number_of(rows, WORD_SITE, extra->signature.site);
    COLUMN_EACH(struct reading, reading, &trace->lists[LIST_READINGS])
        reading->counter = number_of(rows, WORD_COUNTER, reading->counter);
    COLUMN_EACH(struct function_total, total, &trace->lists[LIST_TOTALS])
        total->function = number_of(rows, WORD_FUNCTION, total->function);
}

void naming_apply(struct trace *trace, const struct dictionary *own, const char *const *symbol_folders,
                  struct column *hidden)
{
    static const enum word plain[] = {WORD_FUNCTION, WORD_SITE, WORD_COUNTER};
    struct namer namer = {.trace = trace};
    struct numbering *numberings = g_new0(struct numbering, process_count), rows = {0};
    struct column channels = {0};
    dictionary_merge(own, &namer.all, numberings);
    if (process_self == 0)
        name_all(&namer, symbol_folders, hidden);
    for (size_t i = 0; i < G_N_ELEMENTS(plain); i++)
        hand_back(numberings, plain[i], &namer.rows.numbers[plain[i]], sizeof(uint32_t),
                  &rows.numbers[plain[i]]);
    hand_back(numberings, WORD_CHANNEL, &namer.channels, sizeof(struct channel), &channels);
    exchange_broadcast(hidden, 0);
    trace->instance_count = exchange_value(trace->instance_count, REDUCE_SUM);
    trace_share_names(trace);
    renumber_words(trace, &rows);
    renumber_channels(trace, COLUMN_ROWS(&channels, struct channel));

    for (int process = 0; process < process_count; process++)
        numbering_free(&numberings[process]);
    g_free(numberings);
    numbering_free(&rows);
    numbering_free(&namer.rows);
    dictionary_free(&namer.all);
    column_free(&namer.channels);
    column_free(&channels);
}

void naming_hide_channels(struct trace *trace, const struct column *hidden)
{
    for (int list = LIST_SENDS; hidden->size && list <= LIST_RECEIVES; list++)
        COLUMN_EACH(struct end, end, &trace->lists[list])
            if (end->comm != TRACE_NONE && end->comm >= trace->comm_count)
                end->comm = COLUMN_ROWS(hidden, uint32_t)[end->comm - trace->comm_count];
}
