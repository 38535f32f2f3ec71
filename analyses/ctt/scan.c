#include "analyses/ctt/scan.h"

#include "analyses/run.h"
#include "analyses/support/tool.h"
#include "collect/format/totals.h"

/* A region or call that has begun and not ended. */
struct open_event {
    struct trace_signature signature;
    uint32_t thread;
    uint64_t start;
};

struct gate {
    uint64_t time;
    bool on;
};

struct pass {
    struct scan *scan;
    GArray *open, *gates;
    uint64_t start, end, last; /* of the wall time, where `end` is 0 until Finalize; of all records */
    int depth;                 /* MPI calls that are open on the Init thread */
    bool started, gated;
};

static const struct size_bins no_bins;

bool scan_open(struct scan *scan, const char *path, GError **error)
{
    struct format_error cause;
    *scan = (struct scan){.reader = rank_reader_open(path, &cause)};
    if (!scan->reader)
        return tool_fail_format(error, &cause);
    const struct trace_header *header = &scan->reader->header;
    scan->tick = (double)(header->last_steady - header->first_steady) /
                 (double)(header->last_ticks - header->first_ticks);
    scan->site_count = scan->reader->counts[scan_has_sites(scan) ? TABLE_SITE : TABLE_TOTAL];
    scan->sites = g_new0(struct site_scan, scan->site_count);
    for (size_t site = 0; site < scan->site_count; site++) {
        uint32_t function = scan_function(scan, site);
        scan->sites[site].layer =
            function == TRACE_NONE ? LAYER_COUNT : (uint8_t)scan->reader->functions[function].layer;
    }
    return true;
}

void scan_close(struct scan *scan)
{
    rank_reader_close(scan->reader);
    g_free(scan->sites);
}

static bool is_busy(const struct site_scan *site)
{
    return site->layer == LAYER_MPI || site->layer == LAYER_TRACER;
}

static inline void count_call(struct pass *pass, const struct scanned_call *call)
{
    struct scan *scan = pass->scan;
    struct site_scan *site = &scan->sites[call->signature->site];
    int64_t duration = (int64_t)(call->end - call->start);
    if (call->thread == 0 && is_busy(site) && pass->depth == 0 && pass->started && !pass->end && !pass->gated)
        scan->busy_time += duration;
    if (site->threshold && (double)duration * scan->tick > (double)*site->threshold &&
        call->signature->kind != KIND_POLL_RUN)
        scan->offer(scan, call);
    total_add_record(&site->total, call->signature, 0, duration, &no_bins);
}

static void open_event(struct pass *pass, const struct scanned_call *call)
{
    struct open_event event = {*call->signature, call->thread, call->start};
    event.signature.flags &= (uint16_t)~RECORD_OPENS;
    g_array_append_val(pass->open, event);
    pass->depth += call->thread == 0 && is_busy(&pass->scan->sites[event.signature.site]);
}

/* Moves `start` to that of the event, if there is one. */
static void close_event(struct pass *pass, uint32_t thread, uint64_t *start)
{
    for (guint i = pass->open->len; i-- > 0;) {
        const struct open_event *event = &g_array_index(pass->open, struct open_event, i);
        if (event->thread == thread) {
            pass->depth -= thread == 0 && is_busy(&pass->scan->sites[event->signature.site]);
            *start = event->start;
            g_array_remove_index(pass->open, i);
            return;
        }
    }
}

/* Anything but a plain call or a part. */
static void take_special(struct pass *pass, struct scanned_call *call)
{
    unsigned kind = call->signature->kind, flags = call->signature->flags;
    if (kind == KIND_GATE_OFF || kind == KIND_GATE_ON) {
        g_array_append_vals(pass->gates, &(struct gate){call->start, kind == KIND_GATE_ON}, 1);
        pass->gated = call->thread == 0 ? kind == KIND_GATE_OFF : pass->gated;
    }
    if (flags & RECORD_CLOSES)
        close_event(pass, call->thread, &call->start);
    if (kind == KIND_FINALIZE)
        pass->end = call->start;
    if (flags & (RECORD_OPENS | RECORD_UNFINISHED) && !(flags & RECORD_UNTIMED))
        open_event(pass, call);
    else if (!(flags & RECORD_UNTIMED))
        count_call(pass, call);
    if (kind == KIND_INIT && !pass->started) {
        pass->started = true;
        pass->start = call->end;
    }
}

static inline void take_part(struct scan *scan, const struct decoded_record *part)
{
    const struct trace_signature *signature = part->signature;
    if (signature->flags & RECORD_UNTIMED)
        return;
    struct site_scan *site = &scan->sites[signature->site];
    if (signature->kind == KIND_COUNTER && (uint32_t)signature->tag < TRACE_MAX_COUNTERS)
        site->before[signature->tag] += (int64_t)part->start;
    total_add_record(&site->total, signature, (int64_t)part->start, (int64_t)part->end, &no_bins);
}

static void take_block(struct pass *pass, struct record_block block)
{
    const unsigned special = RECORD_UNTIMED | RECORD_OPENS | RECORD_CLOSES | RECORD_UNFINISHED;
    for (struct decoded_record record; record_block_next(&block, &record);) {
        const struct trace_signature *signature = record.signature;
        struct scanned_call call = {signature, block.thread, record.start, record.end};
        if (signature->flags & RECORD_PART)
            take_part(pass->scan, &record);
        else if (signature->flags & special ||
                 (signature->kind >= KIND_INIT && signature->kind <= KIND_GATE_ON))
            take_special(pass, &call);
        else
            count_call(pass, &call);
    }
    pass->last = MAX(pass->last, block.clock);
}

static int compare_gates(const void *left, const void *right)
{
    return COMPARE(((const struct gate *)left)->time, ((const struct gate *)right)->time);
}

static int64_t ungated_time(GArray *gates, uint64_t start, uint64_t end)
{
    g_array_append_vals(gates, &(struct gate){UINT64_MAX, false}, 1);
    g_array_sort(gates, compare_gates);
    struct gate state = {start, true};
    uint64_t time = 0;
    for (size_t i = 0; start < end && i < gates->len; i++) {
        struct gate next = g_array_index(gates, struct gate, i);
        next.time = CLAMP(next.time, start, end);
        time += state.on ? next.time - state.time : 0;
        state = next;
    }
    return (int64_t)time;
}

/* What a killed rank was still inside lasts until the last that is known of the rank. */
static void finish(struct pass *pass)
{
    const struct trace_header *header = &pass->scan->reader->header;
    uint64_t last = header->flags & HEADER_FINISHED ? pass->last : MAX(pass->last, header->last_ticks);
    while (pass->open->len) {
        struct open_event event = g_array_index(pass->open, struct open_event, pass->open->len - 1);
        close_event(pass, event.thread, &event.start);
        count_call(pass, &(struct scanned_call){&event.signature, event.thread, event.start, last});
    }
    pass->scan->wall_time =
        pass->started ? ungated_time(pass->gates, pass->start, pass->end ? pass->end : last) : 0;
}

static void take_totals(struct scan *scan)
{
    const struct rank_reader *reader = scan->reader;
    scan->wall_time = (int64_t)(reader->header.last_ticks - reader->header.first_ticks);
    for (size_t i = 0; i < scan->site_count; i++) {
        scan->sites[i].total = reader->totals[i];
        if (function_bounds_run(reader->functions[i].name))
            scan->wall_time -= reader->totals[i].time;
        else if (is_busy(&scan->sites[i]))
            scan->busy_time += reader->totals[i].time;
    }
    scan->wall_time = MAX(scan->wall_time, scan->busy_time);
}

bool scan_read(struct scan *scan, GError **error)
{
    if (!scan_has_sites(scan)) {
        take_totals(scan);
        return true;
    }
    g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(struct open_event));
    g_autoptr(GArray) gates = g_array_new(FALSE, FALSE, sizeof(struct gate));
    struct pass pass = {.scan = scan, .open = open, .gates = gates};
    struct format_error cause;
    struct record_block block;
    int status;
    while ((status = rank_reader_next(scan->reader, &block, &cause)) > 0)
        take_block(&pass, block);
    finish(&pass);
    return status == 0 || tool_fail_format(error, &cause);
}
