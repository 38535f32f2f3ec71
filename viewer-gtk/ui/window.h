/* The one window of gtv, which ties together the timeline, the pane and the dialogs. It lasts as long as the
 * process. With G_MESSAGES_DEBUG=gtv, it logs what it shows and how long that took. */
#pragma once

#include <gtk/gtk.h>

#include "viewer-gtk/data/details.h"
#include "viewer-gtk/ui/errand.h"
#include "viewer-gtk/ui/start.h"

struct window {
    GtkWindow *top;
    GtkBuilder *builder;
    GSimpleActionGroup *actions;
    struct timeline *timeline;
    struct pane *pane;
    struct details *details; /* of what is highlighted, or NULL */
    struct errand *loader, *navigator;
    const struct start *start; /* until the first file is loaded */
    const char *program;       /* as it was run */
    char *damaged;             /* the last failure of a read, which is shown once */
    int savings;               /* in progress */
    bool closed;
};

/* Returns the exit status. */
int window_run(const char *program, const struct tool_options *options, const struct start *start);

gpointer window_part(const struct window *window, const char *name);
void window_set_status(struct window *window, const char *text);

/* A modal dialog. Unless it is given other buttons, it has "Close". */
GtkWidget *window_tell(struct window *window, const char *title, const char *text, GtkButtonsType buttons);

/* Shows the store's failure, if it has one. */
bool window_check(struct window *window, struct store *store);

void window_show_loaded(struct window *window, struct loaded *loaded);

/* Takes over the details, which may be NULL. */
void window_show_details(struct window *window, struct details *details);
