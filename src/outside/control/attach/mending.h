/* A stop ends a write that has begun, and no look beforehand rules one out. This has the thread do the rest by itself,
 * and return the whole count. */
#pragma once

#include "outside/control/attach/borrower.h"
#include "outside/target/process/capture.h"

/* Whether it has sent the stopped thread to do that. It leaves alone the threads of other processes. */
bool mend_transfer(const struct borrower *borrower, struct capture *capture);
/* Does so at each stop of a walk. */
struct stop_hook mending_hook(struct borrower *borrower);
