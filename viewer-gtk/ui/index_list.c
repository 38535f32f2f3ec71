#include "viewer-gtk/ui/index_list.h"

G_DECLARE_FINAL_TYPE(IndexList, index_list, INDEX, LIST, GObject)

struct _IndexList { // NOLINT: the name is GObject's
    GObject parent;
    guint count;
};

static GType item_type(GListModel *model G_GNUC_UNUSED)
{
    return G_TYPE_OBJECT;
}

static guint item_count(GListModel *model)
{
    return INDEX_LIST(model)->count;
}

static gpointer new_item(GListModel *model, guint position)
{
    if (position >= item_count(model))
        return NULL;
    GObject *item = g_object_new(G_TYPE_OBJECT, NULL);
    g_object_set_data(item, "index", GUINT_TO_POINTER(position));
    return item;
}

static void implement_model(GListModelInterface *interface)
{
    interface->get_item_type = item_type;
    interface->get_n_items = item_count;
    interface->get_item = new_item;
}

G_DEFINE_TYPE_WITH_CODE(IndexList, index_list, G_TYPE_OBJECT,
                        G_IMPLEMENT_INTERFACE(G_TYPE_LIST_MODEL, implement_model))

static void index_list_class_init(IndexListClass *class G_GNUC_UNUSED)
{
}

static void index_list_init(IndexList *list G_GNUC_UNUSED)
{
}

GListModel *index_list_new(guint count)
{
    IndexList *list = g_object_new(index_list_get_type(), NULL);
    list->count = count;
    return G_LIST_MODEL(list);
}

guint index_of_item(gpointer item)
{
    return GPOINTER_TO_UINT(g_object_get_data(item, "index"));
}

GtkListItemFactory *index_list_factory(item_handler *setup, item_handler *bind, gpointer data)
{
    GtkListItemFactory *factory = gtk_signal_list_item_factory_new();
    g_signal_connect(factory, "setup", G_CALLBACK(setup), data);
    g_signal_connect(factory, "bind", G_CALLBACK(bind), data);
    return factory;
}
