/* Hands what a flight recorder holds to another grapnel, while the program runs. */
#pragma once

#include "outside/analysis/trace/sink.h"
#include "outside/control/handout.h"

#include <grapnel/error.h>

#define TRACE_TOPIC "trace"

/* `end` is the head of the last block. */
void snapshot_send(int client, struct sink *sink, const struct bytes *end);

/* A descriptor of the trace. `pid` is that grapnel's, or of any process under it. */
enum grapnel_status snapshot_fetch(int pid, int *fd, struct grapnel_error *error);
