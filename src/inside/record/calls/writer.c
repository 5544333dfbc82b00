#include "inside/record/calls/writer.h"

#include "core/arch/host.h"
#include "core/base/error.h"
#include "core/base/system.h"
#include "inside/record/calls/call_entry.h"
#include "inside/record/calls/holes.h"
#include "inside/record/recorder.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>

enum {
    /* The command is woken this often. */
    STEP = CALL_RING_SIZE / 4,
    /* For passing holes, and for a thread that was interrupted after its look at the limit. */
    MARGIN = 256 * CALL_EVENT_SIZE,
    /* The command never waits for the disk, so a longer wait means that it has been stopped. */
    PATIENCE_MS = 1000,
    NAP_MS = 20,
    EVENTS_BETWEEN_CLAIMS = 1 << 16
};

struct call_writer {
    uint64_t cursor, limit;
    struct call_event *events;
    uint32_t generation;
    uint32_t wary_events; /* until which each may be that of a vfork's child */
    struct holes holes;

    uint32_t events_to_next_claim;
    struct call_ring *ring;
    bool is_dropping;
    uint64_t signal_stack; /* the event that told of it, for a new ring; or 0 */
};

_Static_assert(offsetof(struct call_writer, cursor) == CALL_WRITER_CURSOR &&
                   offsetof(struct call_writer, limit) == CALL_WRITER_LIMIT &&
                   offsetof(struct call_writer, events) == CALL_WRITER_EVENTS &&
                   offsetof(struct call_writer, generation) == CALL_WRITER_GENERATION &&
                   offsetof(struct call_writer, wary_events) == CALL_WRITER_WARY_EVENTS &&
                   offsetof(struct call_writer, holes.newest) == CALL_WRITER_NEWEST_HOLE,
               "assembly reads these");

THREAD_LOCAL struct call_writer call_writer;
/* The thread's own, while the child of a vfork runs in its place. Otherwise it has no ring. */
static THREAD_LOCAL struct call_writer lender;

/* On a page of its own, which the child of a fork finds zeroed: its thread then claims a new ring. */
_Alignas(HOST_LARGEST_PAGE) union {
    _Atomic uint32_t value;
    char page[HOST_LARGEST_PAGE];
} call_generation;

static uint32_t executable;

enum grapnel_status call_writer_start(struct grapnel_error *error)
{
    return SYSCALL(madvise, &call_generation, sizeof call_generation, MADV_WIPEONFORK) == 0 ? GRAPNEL_OK
                                                                                            : FAIL_NO_MEMORY(error);
}

void call_writer_name_executable(uint32_t number)
{
    executable = number;
}

static bool has_ring(const struct call_writer *writer)
{
    return writer->ring && writer->generation == call_generation.value;
}

void call_writer_note_signal_stack(uintptr_t start, uintptr_t size)
{
    uint32_t units = (uint32_t)LESSER(size / SIGNAL_STACK_UNIT, CALL_FUNCTION_LIMIT - 1U);
    call_record(call_writer.signal_stack = call_word(CALL_SIGNAL_STACK, units, ROUND_DOWN(start, sizeof start)));
}

static void wake_command(struct call_rings *rings)
{
    if (!rings->bell && !atomic_exchange(&rings->bell, 1))
        system_wake(&rings->bell);
}

static struct call_ring *take_free_ring(struct call_rings *rings)
{
    for (uint32_t i = 0; i < CALL_RING_COUNT; i++) {
        struct call_ring *ring = &rings->rings[i];
        if (ring->state != RING_FREE ||
            !atomic_compare_exchange_strong(&ring->state, &(uint32_t){RING_FREE}, RING_CLAIMED))
            continue;
        for (uint32_t limit = rings->ring_limit; limit <= i;)
            if (atomic_compare_exchange_weak(&rings->ring_limit, &limit, i + 1))
                break;
        /* The command frees the rings of threads that have ended. */
        if (i % 32 == 31)
            wake_command(rings);
        return ring;
    }
    return NULL;
}

static void claim_ring(struct call_writer *writer, struct call_rings *rings)
{
    if (!call_generation.value)
        atomic_compare_exchange_strong(&call_generation.value, &(uint32_t){0}, ++rings->generations);
    struct call_ring *ring = take_free_ring(rings);
    for (int waited = 0; !ring && !writer->is_dropping && waited < 5 * NAP_MS; waited++) {
        wake_command(rings);
        system_wait(&rings->generations, rings->generations, 1);
        ring = take_free_ring(rings);
    }
    writer->ring = ring;
    writer->limit = 0;
    writer->holes = (struct holes){0};
    writer->generation = call_generation.value;
    writer->events_to_next_claim = EVENTS_BETWEEN_CLAIMS;
    writer->is_dropping = !ring;
    if (!ring)
        return;
    writer->cursor = ring->drained + CALL_RING_SIZE;
    writer->events = rings->events[ring - rings->rings];
    ring->pid = (int32_t)SYSCALL(getpid);
    ring->tid = (int32_t)SYSCALL(gettid);
    ring->executable = executable;
    ring->generation = writer->generation;
    ring->pid_namespace = process_own_pid_namespace();
    SYSCALL(prctl, PR_GET_NAME, ring->name);
    ring->state = RING_IN_USE;
}

static void without_signals(void (*work)(struct call_writer *writer))
{
    uint64_t all = UINT64_MAX;
    uint64_t before = 0;
    SYSCALL(rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
    work(&call_writer);
    SYSCALL(rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof all);
}

static void claim_if_needed(struct call_writer *writer)
{
    if (!has_ring(writer))
        claim_ring(writer, call_rings_of(recorder.recording));
}

static void follow_vfork(struct call_writer *writer)
{
    int32_t pid = (int32_t)SYSCALL(getpid);
    if (has_ring(&lender)) {
        if (lender.ring->pid != pid)
            return;
        *writer = lender;
        writer->wary_events = 0;
        lender.ring = NULL;
    } else if (has_ring(writer) && writer->ring->pid != pid) {
        lender = *writer;
        writer->ring = NULL;
        writer->events_to_next_claim = 0;
    } else if (writer->wary_events) {
        writer->wary_events--;
    }
}

/* The position of the hole that the command has stopped at; or 0. */
static uint64_t hole_in_the_way(const struct call_writer *writer)
{
    uint64_t position = writer->ring->drained + CALL_RING_SIZE;
    return position < writer->cursor && !call_is_written(writer->events, position) ? position : 0;
}

static void fill_hole(struct call_writer *writer)
{
    uint64_t position = hole_in_the_way(writer);
    if (position)
        holes_add(&writer->holes, writer->events, position, writer->cursor);
}

static void pass_holes(struct call_writer *writer)
{
    writer->cursor = holes_pass(&writer->holes, writer->events, writer->cursor);
}

static void leave_hole(struct call_writer *writer)
{
    holes_remove_newest(&writer->holes, writer->events, writer->cursor);
}

void call_writer_leave_hole(void)
{
    without_signals(leave_hole);
}

static uint64_t end_of_room(const struct call_ring *ring)
{
    return ring->drained + 2 * (uint64_t)CALL_RING_SIZE - MARGIN;
}

static bool await_room(struct call_writer *writer, struct call_rings *rings)
{
    struct call_ring *ring = writer->ring;
    wake_command(rings);
    /* After a gap, enough to be worth a new start. */
    if (writer->is_dropping && hole_in_the_way(writer))
        without_signals(fill_hole);
    if (writer->is_dropping)
        return writer->cursor + STEP < end_of_room(ring);
    for (int naps = 0; writer->cursor >= end_of_room(ring); naps++) {
        if (naps > PATIENCE_MS / NAP_MS || !recording_is_read(recorder.recording))
            return false;
        uint64_t start = system_milliseconds();
        ring->is_waiting = 1;
        if (hole_in_the_way(writer))
            without_signals(fill_hole);
        wake_command(rings);
        if (writer->cursor >= end_of_room(ring))
            system_wait(&ring->is_waiting, 1, NAP_MS);
        naps -= system_milliseconds() / NAP_MS == start / NAP_MS;
    }
    ring->is_waiting = 0;
    return true;
}

bool call_writer_make_room(uint64_t word)
{
    struct call_writer *writer = &call_writer;
    struct call_rings *rings = call_rings_of(recorder.recording);
    if (!recording_is_read(recorder.recording))
        return false;
    if (writer->wary_events)
        without_signals(follow_vfork);
    bool is_new = !has_ring(writer) && (writer->generation != call_generation.value || !writer->events_to_next_claim--);
    if (is_new)
        without_signals(claim_if_needed);
    if (!writer->ring || (!is_new && !await_room(writer, rings))) {
        unsigned kind = word >> CALL_KIND_SHIFT & 7;
        *(writer->ring ? &writer->ring->dropped : &rings->dropped) += kind == CALL_ENTER || kind == CALL_TAIL;
        writer->is_dropping = true;
        return false;
    }
    if (writer->cursor >= holes_limit(&writer->holes, writer->cursor))
        without_signals(pass_holes);
    uint64_t cursor = writer->cursor;
    uint64_t limit = LESSER(end_of_room(writer->ring), holes_limit(&writer->holes, cursor));
    writer->limit = LESSER(cursor + (writer->wary_events ? CALL_EVENT_SIZE : STEP), limit);
    bool was_dropping = writer->is_dropping;
    writer->is_dropping = false;
    if (was_dropping)
        call_record(call_word(CALL_NOTE, NOTE_GAP, 0));
    if ((was_dropping || is_new) && writer->signal_stack)
        call_record(writer->signal_stack);
    return true;
}
