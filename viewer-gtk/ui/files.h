/* The file chooser, and what follows it: opening a trace, or saving the picture or the table. */
#pragma once

#include "viewer-gtk/ui/window.h"

enum purpose { FILE_OPEN, FILE_PICTURE, FILE_TABLE };

void files_choose(struct window *window, int purpose);
