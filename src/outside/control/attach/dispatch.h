/* Puts an errand into a thread that is stopped under our ptrace. Call these from the thread that traces it. */
#pragma once

#include "outside/control/attach/site.h"
#include "outside/target/process/capture.h"

/* Not so if a signal came first, or the whole process is being stopped. */
bool dispatch_is_own_stop(int tid);

bool dispatch_write_code(int tid, const struct attach_site *site);
/* Unlike /proc/PID/mem, this heeds a guard page. */
bool dispatch_write(int tid, uint64_t address, const void *data, size_t size);

/* The errand goes to errand_address, and the thread to `entry` with `blocked` signals besides its own. Nothing that the
 * thread uses changes until its registers do, all at once. Takes the capture's call away. */
bool dispatch_errand(struct capture *capture, struct errand *errand, uint64_t entry, uint64_t blocked);
