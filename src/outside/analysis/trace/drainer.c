#include "outside/analysis/trace/drainer.h"

#include "core/arch/call_stubs.h"
#include "core/base/macros.h"
#include "core/base/system.h"
#include "core/base/text.h"
#include "core/layout/process_row.h"
#include "outside/analysis/trace/snapshot.h"
#include "outside/support/files.h"

#include <errno.h>
#include <signal.h>
#include <time.h>

enum {
    MILLISECOND = 1000000,
    SLEEP_MS = 10,
    /* A file that is cut short lacks at most this much of its end. */
    FLUSH_EVERY_NS = 1000 * MILLISECOND,
    BLOCK_SIZE = 256 << 10,
    LEAST_BLOCK_SIZE = 1 << 10,
    /* Room goes back to the program in pieces of this. */
    PIECE = 64 << 10,
    /* A thread that dies as a signal interrupts it may leave a place unwritten, before the handler's events. */
    LONGEST_HOLE = 8,
    RINGS_BETWEEN_SWEEPS = 16
};

struct drained_ring {
    struct stream stream;
    uint64_t position;
    uint64_t pid_namespace;
    uint64_t alive_at; /* in ticks */
    uint64_t named_at; /* the position when its name was last read */
};

struct clock_reading clock_read(void)
{
    /* The closest of a few pairs, as any one may be interrupted. */
    struct clock_reading best = {0};
    uint64_t least = UINT64_MAX;
    for (int i = 0; i < 3; i++) {
        struct timespec time;
        uint64_t before = ticks_now();
        clock_gettime(CLOCK_MONOTONIC, &time);
        uint64_t spread = ticks_now() - before;
        if (spread < least)
            best = (struct clock_reading){before + spread / 2,
                                          (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec};
        least = LESSER(least, spread);
    }
    return best;
}

static void update_clock(struct drainer *drainer)
{
    struct stream_context *context = &drainer->context;
    struct clock_reading now = clock_read();
    context->clock_ticks = now.ticks - drainer->start.ticks;
    context->clock_ns = now.ns - drainer->start.ns;
    if (drainer->options.min_ns)
        context->min_ticks = 1 + (uint64_t)((double)drainer->options.min_ns * (double)context->clock_ticks /
                                            (double)GREATER(context->clock_ns, 1U));
}

static struct drained_ring *adopt(struct drainer *drainer, const struct call_ring *ring)
{
    struct drained_ring *drained = calloc(1, sizeof *drained);
    if (!drained) {
        drainer->is_out_of_memory = true;
        return NULL;
    }
    drained->position = ring->drained / CALL_EVENT_SIZE * CALL_EVENT_SIZE + CALL_RING_SIZE;
    drained->pid_namespace = ring->pid_namespace;
    drained->stream = (struct stream){.context = &drainer->context,
                                      .pid = ring->pid,
                                      .tid = ring->tid,
                                      .executable = ring->executable,
                                      .generation = ring->generation,
                                      .now = drainer->start.ticks,
                                      .written_tick = drainer->start.ticks};
    text_copy(drained->stream.name, sizeof drained->stream.name, ring->name);
    return drained;
}

/* Passes over places that were taken and never written. False if nothing new follows them. */
static bool skip_hole(struct drained_ring *drained, const struct call_event *events)
{
    uint64_t position = drained->position;
    for (int i = 0; i < LONGEST_HOLE; i++, position += CALL_EVENT_SIZE) {
        if (call_is_written(events, position)) {
            /* What looked like a hole may have been written meanwhile. */
            drained->position += call_is_written(events, drained->position) ? 0 : CALL_EVENT_SIZE;
            return true;
        }
    }
    return false;
}

/* At most one lap, so that other rings get their turn. Returns how many bytes it took. */
static uint64_t drain(struct drainer *drainer, uint32_t index, bool has_ended)
{
    struct call_ring *ring = &drainer->options.rings->rings[index];
    const struct call_event *events = drainer->options.rings->events[index];
    struct drained_ring *drained = drainer->drained[index];
    struct stream *stream = &drained->stream;
    uint64_t first = drained->position;
    for (bool has_more = true; has_more && drained->position - first < CALL_RING_SIZE;) {
        uint64_t dropped = ring->dropped ? atomic_exchange(&ring->dropped, 0) : 0;
        stream->dropped_in_gap += dropped;
        drainer->context.dropped += dropped;
        uint64_t before = drained->position;
        drained->position =
            nesting_take(stream, events, before, LESSER((size_t)PIECE, 4 * drainer->context.block_size));
        has_more = drained->position - before >= LESSER((size_t)PIECE, 4 * drainer->context.block_size) ||
                   (has_ended && skip_hole(drained, events));
        if (drained->position == before)
            continue;
        ring->drained = drained->position - CALL_RING_SIZE;
        if (stream->body.size >= drainer->context.block_size + 8 * stream->written)
            stream_flush(stream, 0);
    }
    if (ring->is_waiting && drained->position != first && atomic_exchange(&ring->is_waiting, 0))
        system_wake(&ring->is_waiting);
    drainer->is_out_of_memory |= stream->is_out_of_memory;
    return drained->position - first;
}

static void retire(struct drainer *drainer, uint32_t index)
{
    struct drained_ring *drained = drainer->drained[index];
    drain(drainer, index, true);
    drained->stream.dropped += drained->stream.dropped_in_gap;
    stream_flush(&drained->stream, GREATER(drained->alive_at, drained->stream.now));
    stream_free(&drained->stream);
    free(drained);
    drainer->drained[index] = NULL;
}

static uint32_t ring_limit(const struct drainer *drainer)
{
    uint32_t limit = drainer->options.rings->ring_limit;
    return LESSER(limit, (uint32_t)CALL_RING_COUNT);
}

static void free_ring(struct drainer *drainer, uint32_t index)
{
    retire(drainer, index);
    drainer->options.rings->rings[index].state = RING_FREE;
}

/* After an exec the same ids go on, in another program. */
static void retire_earlier_images(struct drainer *drainer, const struct drained_ring *newer)
{
    for (uint32_t i = 0; newer->stream.pid == newer->stream.tid && i < ring_limit(drainer); i++) {
        const struct drained_ring *old = drainer->drained[i];
        if (old && old->stream.pid == newer->stream.pid && old->pid_namespace == newer->pid_namespace &&
            (int32_t)(old->stream.generation - newer->stream.generation) < 0)
            free_ring(drainer, i);
    }
}

/* Returns the most that it took from one ring. */
static uint64_t drain_all(struct drainer *drainer, uint32_t *in_use)
{
    uint64_t most = 0;
    *in_use = 0;
    for (uint32_t i = 0; i < ring_limit(drainer); i++) {
        const struct call_ring *ring = &drainer->options.rings->rings[i];
        if (!drainer->drained[i] && ring->state == RING_IN_USE && (drainer->drained[i] = adopt(drainer, ring)))
            retire_earlier_images(drainer, drainer->drained[i]);
        uint64_t taken = drainer->drained[i] ? drain(drainer, i, false) : 0;
        most = GREATER(most, taken);
        *in_use += drainer->drained[i] != NULL;
    }
    return most;
}

static void read_name(struct drained_ring *drained)
{
    struct stream *stream = &drained->stream;
    AUTO_FREE char *name = file_read("/proc/%d/task/%d/comm", stream->pid, stream->tid);
    if (name && name[0]) {
        name[strlen(name) - 1] = '\0';
        text_copy(stream->name, sizeof stream->name, name);
    }
}

/* The ids of another pid namespace mean nothing here, so its rings stay in use. */
static void sweep(struct drainer *drainer, bool flushes)
{
    drainer->swept_count = 0;
    drainer->swept_at = drainer->context.clock_ns;
    for (uint32_t i = 0; i < ring_limit(drainer); i++) {
        struct drained_ring *drained = drainer->drained[i];
        bool is_ours = drained && drained->pid_namespace == drainer->pid_namespace;
        uint64_t now = ticks_now();
        if (is_ours && tgkill(drained->stream.pid, drained->stream.tid, 0) != 0 && errno == ESRCH) {
            free_ring(drainer, i);
        } else if (drained) {
            drainer->swept_count++;
            drained->alive_at = is_ours ? now : 0;
            if (is_ours && (!drained->named_at || (flushes && drained->named_at != drained->position))) {
                drained->named_at = drained->position;
                read_name(drained);
            }
            if (flushes)
                stream_flush(&drained->stream, 0);
        }
    }
}

static void take_snapshot(struct drainer *drainer)
{
    AUTO_CLOSE int client = handout_accept(drainer->options.snapshot_socket);
    if (client < 0)
        return;
    sweep(drainer, true);
    for (uint32_t i = 0; i < ring_limit(drainer); i++) {
        uint64_t now = ticks_now();
        if (drainer->drained[i] && drain(drainer, i, false) < CALL_RING_SIZE)
            stream_flush(&drainer->drained[i]->stream, now);
    }
    CLEANUP(bytes_free) struct bytes end = drainer_describe_end(drainer, END_IS_SNAPSHOT, 0);
    snapshot_send(client, drainer->context.sink, &end);
}

static void *drain_until_stopped(void *context)
{
    struct drainer *drainer = context;
    _Atomic uint32_t *bell = &drainer->options.rings->bell;
    while (!drainer->is_stopping) {
        *bell = 0;
        update_clock(drainer);
        uint32_t in_use = 0;
        bool is_behind = drain_all(drainer, &in_use) >= CALL_RING_SIZE;
        uint64_t now = drainer->context.clock_ns;
        bool flushes = now - drainer->flushed_at >= FLUSH_EVERY_NS;
        drainer->flushed_at = flushes ? now : drainer->flushed_at;
        /* A look at a thread costs about a microsecond, and all of them get a hundredth of the time. */
        if (flushes || in_use >= drainer->swept_count + RINGS_BETWEEN_SWEEPS || in_use == CALL_RING_COUNT ||
            now - drainer->swept_at >= (uint64_t)(SLEEP_MS / 2 + in_use / 10) * MILLISECOND) {
            sweep(drainer, flushes);
            take_snapshot(drainer);
        }
        if (!is_behind && !drainer->is_stopping)
            system_wait(bell, 0, SLEEP_MS);
    }
    return NULL;
}

bool drainer_start(struct drainer *drainer, const struct drainer_options *options, struct clock_reading start)
{
    struct sink *sink = options->catalogue->sink;
    size_t share = LESSER((uint64_t)BLOCK_SIZE, sink->options.size / 16);
    *drainer = (struct drainer){
        .options = *options,
        .context = {.sink = sink,
                    .catalogue = options->catalogue,
                    .block_size = GREATER(share, (size_t)LEAST_BLOCK_SIZE),
                    .max_depth = options->max_depth ? options->max_depth : UINT32_MAX,
                    .first_tick = start.ticks},
        .start = start,
        .pid_namespace = process_own_pid_namespace(),
    };
    errno = pthread_create(&drainer->thread, NULL, drain_until_stopped, drainer);
    return drainer->is_running = !errno;
}

void drainer_stop(struct drainer *drainer)
{
    if (!drainer->is_running)
        return;
    drainer->is_stopping = true;
    drainer->options.rings->bell = 1;
    system_wake(&drainer->options.rings->bell);
    pthread_join(drainer->thread, NULL);
    drainer->is_running = false;
    update_clock(drainer);
    uint32_t in_use = 0;
    drain_all(drainer, &in_use);
    sweep(drainer, false);
    for (uint32_t i = 0; i < CALL_RING_COUNT; i++)
        if (drainer->drained[i])
            retire(drainer, i);
    nesting_free_parked(&drainer->context);
}

struct bytes drainer_describe_end(const struct drainer *drainer, unsigned flags, uint64_t lost)
{
    const struct stream_context *context = &drainer->context;
    const uint64_t numbers[] = {flags | (context->sink->has_reached_cap ? END_REACHED_CAP : 0),
                                context->dropped + drainer->options.rings->dropped,
                                context->sink->overwritten_calls,
                                lost,
                                context->clock_ticks,
                                context->clock_ns};
    struct bytes head = {0};
    for (size_t i = 0; i < LENGTH_OF(numbers); i++)
        bytes_add_number(&head, numbers[i]);
    return head;
}
