/* Deals with one ptrace stop of a watched program, and lets the thread go on. */
#pragma once

#include "outside/control/crash_watch.h"

/* `status` is from waitpid. Returns the signal if it is a stop of the whole process, as by Ctrl-Z; otherwise 0. */
int traced_stop_handle(const struct crash_watch_options *options, int tid, int status);
