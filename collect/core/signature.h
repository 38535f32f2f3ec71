/* Signatures on the fast paths, which copy, hash and compare them as four words. A load that is wider than
 * the stores just before it waits for them, about as long as the rest of a call takes. So a signature that
 * was just filled in is packed from its fields, and one that will be loaded soon is stored as words. */
#pragma once

#include "collect/core/attributes.h"
#include "collect/format/hash.h"
#include "collect/format/schema.h"

typedef uint64_t __attribute__((may_alias)) signature_word;

struct signature_words {
    uint64_t bytes, site_comm, peer_tag, link_kind_flags;
};

#define SIGNATURE_FLAGS_SHIFT 48

ALWAYS_INLINE struct trace_signature signature_of(enum record_kind kind, uint32_t site, unsigned flags)
{
    return (struct trace_signature){.site = site,
                                    .comm = TRACE_NONE,
                                    .peer = PEER_NONE,
                                    .kind = (uint16_t)kind,
                                    .flags = (uint16_t)flags};
}

ALWAYS_INLINE struct signature_words signature_pack(const struct trace_signature *signature)
{
    return (struct signature_words){(uint64_t)signature->bytes,
                                    signature->site | (uint64_t)signature->comm << 32,
                                    (uint32_t)signature->peer | (uint64_t)(uint32_t)signature->tag << 32,
                                    signature->link | (uint64_t)signature->kind << 32 |
                                        (uint64_t)signature->flags << SIGNATURE_FLAGS_SHIFT};
}

ALWAYS_INLINE struct signature_words signature_load(const struct trace_signature *signature)
{
    const signature_word *stored = (const signature_word *)signature;
    return (struct signature_words){stored[0], stored[1], stored[2], stored[3]};
}

ALWAYS_INLINE void signature_store(struct trace_signature *signature, struct signature_words words)
{
    char *stored = (char *)signature;
    memcpy(stored, &words.bytes, 8);
    memcpy(stored + 8, &words.site_comm, 8);
    memcpy(stored + 16, &words.peer_tag, 8);
    memcpy(stored + 24, &words.link_kind_flags, 8);
}

ALWAYS_INLINE void signature_assign(struct trace_signature *signature, struct trace_signature value)
{
    signature_store(signature, signature_pack(&value));
}

ALWAYS_INLINE void signature_add_flags(struct trace_signature *signature, unsigned flags)
{
    ((signature_word *)signature)[3] |= (uint64_t)flags << SIGNATURE_FLAGS_SHIFT;
}

/* Leaves it its site and timing, and no meaning. */
ALWAYS_INLINE void signature_make_plain(struct trace_signature *signature)
{
    signature_assign(signature, signature_of(KIND_CALL, signature->site, signature->flags & RECORD_UNTIMED));
}

ALWAYS_INLINE bool signature_equals(const struct trace_signature *signature, struct signature_words words)
{
    const signature_word *stored = (const signature_word *)signature;
    return stored[0] == words.bytes && stored[1] == words.site_comm && stored[2] == words.peer_tag &&
           stored[3] == words.link_kind_flags;
}

/* Its high bits are the good ones. */
ALWAYS_INLINE uint64_t signature_hash(struct signature_words words)
{
    return (words.bytes * 0x2545f491 + words.site_comm * 0x6c8e9cf5 + words.peer_tag * 0x1b873593 +
            words.link_kind_flags) *
           HASH_MULTIPLIER;
}
