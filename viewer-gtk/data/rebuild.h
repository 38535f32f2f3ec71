/* Makes in memory, for the loaded ranks alone, the indexes that a file lacks. That reads all their rows once.
 */
#pragma once

#include "viewer-gtk/data/loaded.h"

void rebuild_arrivals(struct loaded *loaded, GCancellable *cancel);

/* After rebuild_arrivals, if the file needs that. */
void rebuild_pyramid(struct loaded *loaded, struct track *track, GCancellable *cancel);
