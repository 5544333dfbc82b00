/* Deals with one ptrace stop of a watched program, and lets the thread go on. */
#pragma once

#include "outside/control/crash_watch.h"
#include "outside/control/resumed_calls.h"

struct traced_stops {
    const struct crash_watch_options *options;
    struct resumed_calls resumed;
    VECTOR(int) reported; /* processes */
};

/* `status` is from waitpid. Returns the signal if it is a stop of the whole process, as by Ctrl-Z; otherwise 0. */
int traced_stop_handle(struct traced_stops *stops, int tid, int status);
/* Gives each thread its own system call back, so that it can do without us. */
void traced_stops_close(struct traced_stops *stops);
