#include "analyses/parallel/backend.h"

#include <stdio.h>
#include <stdlib.h>

#include "analyses/support/tool.h"

int process_self, process_count = 1, processes_on_node = 1;

void exchange_exit(const GError *error)
{
    if (error && process_self == 0)
        tool_complain(error);
    fflush(NULL);
    if (!error) {
        backend_stop();
        exit(0);
    }
    /* A launcher kills the rest when one leaves without stopping MPI, and then reports that signal. Alone, a
     * file that could not be written is still open, and HDF5 would crash on closing it along with MPI. */
    if (process_count > 1)
        backend_stop();
    _Exit(1);
}

void exchange_abort(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autoptr(GError) error = g_error_new_valist(TOOL_ERROR, 0, format, arguments);
    va_end(arguments);
    tool_complain(error);
    backend_abort();
}

bool exchange_agree(bool good, GError **error)
{
    int first = (int)exchange_value(good ? process_count : process_self, REDUCE_LEAST);
    if (first == process_count)
        return true;
    struct column message = {0};
    if (first == process_self)
        column_append(&message, (*error)->message, strlen((*error)->message) + 1);
    exchange_broadcast(&message, first);
    g_clear_error(error);
    tool_error_set(error, "%s", message.data);
    column_free(&message);
    return false;
}

int64_t exchange_value(int64_t value, enum reduction reduction)
{
    exchange_reduce(&value, 1, reduction);
    return value;
}

int64_t exchange_sum_before(int64_t value)
{
    g_autofree int64_t *values = g_new0(int64_t, process_count);
    values[process_self] = value;
    exchange_reduce(values, (size_t)process_count, REDUCE_SUM);
    int64_t sum = 0;
    for (int process = 0; process < process_self; process++)
        sum += values[process];
    return sum;
}

void exchange_gather(const struct column *own, struct column *all)
{
    struct mailbox mailbox = mailbox_new();
    column_append(&mailbox.out[0], own->data, own->size);
    mailbox_deliver(&mailbox, 0);
    all->size = 0;
    for (int process = 0; process < process_count; process++)
        column_append(all, mailbox.in[process].data, mailbox.in[process].size);
    mailbox_free(&mailbox);
}

void exchange_share(const struct column *own, struct column *all)
{
    exchange_gather(own, all);
    exchange_broadcast(all, 0);
}

struct mailbox mailbox_new(void)
{
    return (struct mailbox){g_new0(struct column, process_count), g_new0(struct column, process_count)};
}

void mailbox_free(struct mailbox *mailbox)
{
    for (int process = 0; process < process_count; process++) {
        column_free(&mailbox->out[process]);
        column_free(&mailbox->in[process]);
    }
    g_free(mailbox->out);
    g_free(mailbox->in);
}

int64_t mailbox_deliver(struct mailbox *mailbox, int64_t work)
{
    work = backend_deliver(mailbox->out, mailbox->in, work);
    struct column own = mailbox->out[process_self];
    mailbox->out[process_self] = mailbox->in[process_self];
    mailbox->in[process_self] = own;
    for (int process = 0; process < process_count; process++)
        mailbox->out[process].size = 0;
    return work;
}

void mailbox_return(struct mailbox *mailbox)
{
    *mailbox = (struct mailbox){mailbox->in, mailbox->out};
    mailbox_deliver(mailbox, 0);
}
