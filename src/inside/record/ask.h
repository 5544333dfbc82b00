/* Puts requests to the command. Signal-safe. */
#pragma once

#include "core/layout/request.h"

/* A zeroed chunk that begins with a request's head. NULL, and counted as lost, if there is no room or no command. */
void *ask_begin(void);

/* Waits for the answer. If none comes, because the command has gone or is stuck, the request is counted as lost and is
 * no longer the caller's. */
bool ask(void *request);

void ask_end(void *request);
