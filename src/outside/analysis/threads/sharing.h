/* Lets another grapnel read a recording and its history while the program runs. The program notices nothing. */
#pragma once

#include "outside/analysis/threads/monitor.h"

/* Answers a client of the listener, if one waits. */
void sharing_answer(int listener, int recording_fd, const struct monitor *monitor);

/* Gives the monitor the recording of the grapnel that runs `pid`, or that is `pid`; or leaves it with none if there is
 * no such grapnel. Whatever the monitor writes there stays its own. */
enum grapnel_status sharing_fetch(int pid, struct monitor *monitor, struct grapnel_error *error);
void sharing_release(struct monitor *monitor);
