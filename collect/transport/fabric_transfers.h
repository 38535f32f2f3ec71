/* The tagged messages of collectives in libfabric, as transfers. A receiver is known by the name of its
 * endpoint, and a sender by the rank that MPI puts in the completion's data. */
#pragma once

#include <rdma/fi_tagged.h>

#include "collect/transport/transport.h"

/* The endpoint of one domain, and the addresses that it sends to. */
struct fabric_names;

/* NULL if there are to be no transfers. Never freed, since a domain's objects may outlive it. */
struct fabric_names *fabric_names_new(const struct fi_info *domain);
void fabric_names_note_own(struct fabric_names *names, const void *name, size_t size);
void fabric_names_note_peers(struct fabric_names *names, const char *listed, size_t count,
                             const fi_addr_t *addresses);

/* A call that has succeeded, at this offset in fi_ops_tagged and with these arguments. */
void fabric_note_tagged(struct fabric_names *names, size_t offset, const word *arguments, uint64_t start);

void fabric_note_completions(struct fabric_names *names, const struct fi_cq_tagged_entry *entries,
                             size_t count);
