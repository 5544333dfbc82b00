/* Turns a thread's raw events into properly nested calls. The agent keeps no stack, so what a longjmp, an exception, a
 * signal or a coroutine has done is told from the stack pointers. */
#pragma once

#include "core/layout/call_rings.h"
#include "outside/analysis/trace/stream.h"

/* Takes the ring's new events from `position` on, at most `limit` bytes of them. Returns the position after. */
uint64_t nesting_take(struct stream *stream, const struct call_event *events, uint64_t position, uint64_t limit);

void nesting_free_parked(struct stream_context *context);
