/* Hands what a flight recorder holds to another grapnel of the same user, or of root, while the program runs. */
#pragma once

#include "outside/analysis/trace/sink.h"

#include <grapnel/error.h>

/* A socket that is named for this process, and does not block. -1 with errno set. */
int snapshot_listen(void);
/* A client that may have it; -1 if none waits. */
int snapshot_accept(int listener);
/* `end` is the head of the last block. */
void snapshot_send(int client, struct sink *sink, const struct bytes *end);

/* A descriptor of the trace. `pid` is that grapnel's, or of any process under it. */
enum grapnel_status snapshot_fetch(int pid, int *fd, struct grapnel_error *error);
