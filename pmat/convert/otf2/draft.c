#include "pmat/convert/otf2/draft.h"

#include "pmat/convert/otf2/support.h"

#define BLOCK (1U << 12)
#define RING (64 * BLOCK)

void draft_init(struct draft *draft, const char *staging)
{
    *draft = (struct draft){.scratch.staging = staging, .ring = g_new(struct draft_record, RING)};
}

void draft_clear(struct draft *draft)
{
    scratch_close(&draft->scratch);
    g_free(draft->ring);
}

uint64_t draft_add(struct draft *draft, const struct draft_record *record)
{
    if (draft->count - draft->filed == RING) {
        scratch_write(&draft->scratch, draft->filed * sizeof *record, &draft->ring[draft->filed % RING],
                      BLOCK * sizeof *record);
        draft->filed += BLOCK;
    }
    draft->ring[draft->count % RING] = *record;
    return draft->count++;
}

void draft_resolve(struct draft *draft, uint64_t index, struct trace_signature request)
{
    struct draft_record filed, *record = index < draft->filed ? &filed : &draft->ring[index % RING];
    if (record == &filed)
        scratch_read(&draft->scratch, index * sizeof filed, &filed, sizeof filed);
    request.site = record->signature.site;
    request.flags = record->signature.flags | RECORD_REQUEST;
    record->signature = request;
    if (record == &filed)
        scratch_write(&draft->scratch, index * sizeof filed, &filed, sizeof filed);
}

struct drain {
    struct rank_builder *builder;
    bool requests;
    struct map open; /* from the index of a request's start, to its thread plus 1 and its number */
};

static void drain_record(struct drain *drain, struct draft_record *record, uint64_t index)
{
    struct trace_signature *signature = &record->signature;
    if (!drain->requests && signature->kind == KIND_SEND)
        signature->flags &= (uint16_t)~RECORD_REQUEST;
    if (signature->flags & RECORD_REQUEST) {
        struct builder_request request = rank_builder_next_request(drain->builder, record->thread);
        map_put(&drain->open, index, (uint64_t)(request.thread + 1) << 32 | request.number);
    }
    if (signature->kind == KIND_COMPLETION) {
        uint64_t request = map_take(&drain->open, record->start);
        if (!request)
            return;
        rank_builder_link(drain->builder, record->thread,
                          (struct builder_request){(uint32_t)(request >> 32) - 1, (uint32_t)request},
                          signature);
        record->start = 0;
    }
    if (!(signature->flags & RECORD_PART))
        rank_builder_event(drain->builder, record->thread, signature, record->start, record->end);
    else if (signature->kind != KIND_CALL)
        rank_builder_part(drain->builder, record->thread, signature, record->start, record->end);
}

void draft_drain(struct draft *draft, struct rank_builder *builder, bool requests)
{
    struct drain drain = {builder, .requests = requests};
    g_autofree struct draft_record *block = g_new(struct draft_record, draft->filed ? BLOCK : 1);
    for (uint64_t index = 0; index < draft->count; index++) {
        if (index < draft->filed && index % BLOCK == 0)
            scratch_read(&draft->scratch, index * sizeof *block, block, BLOCK * sizeof *block);
        drain_record(&drain, index < draft->filed ? &block[index % BLOCK] : &draft->ring[index % RING],
                     index);
    }
    map_clear(&drain.open); // NOLINT(clang-analyzer-unix.Malloc): it does not know g_auto
    draft->count = draft->filed = 0;
}
