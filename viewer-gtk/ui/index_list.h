/* A list model of the numbers from 0. Its items are made when asked for, so a long list costs nothing. */
#pragma once

#include <gtk/gtk.h>

GListModel *index_list_new(guint count);
guint index_of_item(gpointer item);

/* Both functions are given the factory, a GtkListItem and `data`. */
typedef void item_handler(GtkSignalListItemFactory *factory, GtkListItem *item, gpointer data);
GtkListItemFactory *index_list_factory(item_handler *setup, item_handler *bind, gpointer data);
