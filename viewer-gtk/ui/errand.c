#include "viewer-gtk/ui/errand.h"

struct errand {
    const struct errand_kind *kind;
    GThreadPool *thread;
    GCancellable *cancel;
    void *running, *waiting;
};

static GSList *errands;

static void start_waiting(struct errand *errand)
{
    if (errand->running || !errand->waiting)
        return;
    errand->running = g_steal_pointer(&errand->waiting);
    g_cancellable_reset(errand->cancel);
    g_thread_pool_push(errand->thread, errand->running, NULL);
}

static gboolean finish(gpointer data)
{
    struct errand *errand = data;
    if (!g_cancellable_is_cancelled(errand->cancel))
        errand->kind->finish(errand->running);
    g_clear_pointer(&errand->running, errand->kind->free);
    start_waiting(errand);
    return G_SOURCE_REMOVE;
}

static void work(gpointer request, gpointer data)
{
    struct errand *errand = data;
    errand->kind->work(request, errand->cancel);
    g_idle_add_full(G_PRIORITY_DEFAULT, finish, errand, NULL);
}

struct errand *errand_new(const struct errand_kind *kind)
{
    struct errand *errand = g_new(struct errand, 1);
    *errand = (struct errand){.kind = kind,
                              .thread = g_thread_pool_new(work, errand, 1, true, NULL),
                              .cancel = g_cancellable_new()};
    errands = g_slist_prepend(errands, errand);
    return errand;
}

void errand_start(struct errand *errand, void *request)
{
    if (errand->kind->interrupts)
        g_cancellable_cancel(errand->cancel);
    g_clear_pointer(&errand->waiting, errand->kind->free);
    errand->waiting = request;
    start_waiting(errand);
}

void errand_cancel(struct errand *errand)
{
    g_cancellable_cancel(errand->cancel);
    g_clear_pointer(&errand->waiting, errand->kind->free);
}

void errands_stop(void)
{
    for (GSList *item = errands; item; item = item->next)
        errand_cancel(item->data);
    for (GSList *item = errands; item; item = item->next)
        g_thread_pool_free(((struct errand *)item->data)->thread, false, true);
}
