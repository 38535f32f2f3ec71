/* The options --memory and --tmp of the tools that hold a trace, and their progress lines. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* To be placed in a tool's own GOptionEntry list. */
extern const GOptionEntry resources_memory_option, resources_tmp_option;

/* After the options are parsed. `needed` is the memory expected over all processes, and `output` the size of
 * the file. If the work will be long, this starts the progress lines with those two. */
bool resources_plan(int64_t needed, int64_t output, GError **error);

/* On a terminal one line that is rewritten, and otherwise a plain line for each stage. Process 0 shows them.
 */
void progress_stage(const char *name);
void progress_share(double share);
void progress_end(void);
