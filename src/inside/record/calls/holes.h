/* Places in a ring that were taken and not written, because a signal came in between and its handler has not returned.
 *
 * The command stops at such a place, so a handler that fills the ring must let it pass. The interrupted code will still
 * write there, unless the handler jumps away. Until then the place is left out of each lap, and afterwards that code
 * writes its event again. Call these with signals blocked, unless they only read. */
#pragma once

#include "core/layout/call_rings.h"

enum {
    MAX_HOLES = NOTE_SKIP_MOST - NOTE_SKIP + 1,
    /* A thread that was interrupted after its look at the limit writes one event beyond it. */
    HOLE_MARGIN = 16 * CALL_EVENT_SIZE
};

struct holes {
    struct call_event *newest; /* or NULL */
    size_t count;
    uint32_t offsets[MAX_HOLES];
};

void holes_add(struct holes *holes, struct call_event *events, uint64_t position, uint64_t cursor);
void holes_remove_newest(struct holes *holes, struct call_event *events, uint64_t cursor);

/* How far events can be written from `cursor`. */
uint64_t holes_limit(const struct holes *holes, uint64_t cursor);
/* The cursor after the holes that are in its way, at most MAX_HOLES margins and events farther. */
uint64_t holes_pass(const struct holes *holes, struct call_event *events, uint64_t cursor);
