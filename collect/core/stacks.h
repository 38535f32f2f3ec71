/* Call stacks, through libunwind, which needs no frame pointers. It is loaded privately and only when
 * asked for, since it exports names that would replace the program's own unwinder. */
#pragma once

#include "collect/core/recorder.h"

/* Returns false, after a warning, if stacks cannot be taken. */
bool stacks_start(void);

/* The site of `depth` frames from the return address `caller` outwards. `plain` is the caller's own site. */
uint32_t stacks_site(struct thread *thread, const struct cached_site *plain, uintptr_t caller, int depth);
