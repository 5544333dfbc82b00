#include "inside/record/calls/holes.h"

#include "core/base/macros.h"

#include <string.h>

static void write_note(struct call_event *events, uint64_t position, uint32_t note)
{
    struct call_event *event = &events[position % CALL_RING_SIZE / CALL_EVENT_SIZE];
    event->ticks = 0;
    event->word = call_word(CALL_NOTE, note, 0) | (position & CALL_LAP_MASK);
}

static void set_count(struct holes *holes, struct call_event *events, size_t count)
{
    holes->count = count;
    holes->newest = count ? &events[holes->offsets[count - 1] / CALL_EVENT_SIZE] : NULL;
}

/* Its old word could pass for one of the coming lap. */
static void give_back(struct call_event *events, uint32_t offset, uint64_t cursor)
{
    write_note(events, cursor + (offset - cursor) % CALL_RING_SIZE - CALL_RING_SIZE, NOTE_NOTHING);
}

void holes_add(struct holes *holes, struct call_event *events, uint64_t position, uint64_t cursor)
{
    /* The oldest one's handler has jumped away, unless that many are running inside each other. */
    if (holes->count == MAX_HOLES) {
        give_back(events, holes->offsets[0], cursor);
        holes->count--;
        const struct holes before = *holes; /* the agent has no memmove */
        memcpy(holes->offsets, before.offsets + 1, sizeof before.offsets - sizeof *before.offsets);
    }
    holes->offsets[holes->count] = position % CALL_RING_SIZE;
    set_count(holes, events, holes->count + 1);
    write_note(events, position, NOTE_NOTHING);
}

void holes_remove_newest(struct holes *holes, struct call_event *events, uint64_t cursor)
{
    if (!holes->count)
        return;
    give_back(events, holes->offsets[holes->count - 1], cursor);
    set_count(holes, events, holes->count - 1);
}

static uint64_t next_hole(const struct holes *holes, uint64_t cursor)
{
    uint64_t next = UINT64_MAX;
    for (size_t i = 0; i < holes->count; i++)
        next = LESSER(next, cursor + (holes->offsets[i] - cursor) % CALL_RING_SIZE);
    return next;
}

uint64_t holes_limit(const struct holes *holes, uint64_t cursor)
{
    return next_hole(holes, cursor) - HOLE_MARGIN;
}

uint64_t holes_pass(const struct holes *holes, struct call_event *events, uint64_t cursor)
{
    while (cursor >= holes_limit(holes, cursor)) {
        uint64_t hole = next_hole(holes, cursor);
        uint64_t end = hole;
        while (next_hole(holes, end) == end)
            end += CALL_EVENT_SIZE;
        uint32_t skip = NOTE_SKIP + (uint32_t)(end - hole) / CALL_EVENT_SIZE - 1;
        for (; cursor < hole; cursor += CALL_EVENT_SIZE)
            write_note(events, cursor, cursor + CALL_EVENT_SIZE == hole ? skip : NOTE_NOTHING);
        cursor = end;
    }
    return cursor;
}
