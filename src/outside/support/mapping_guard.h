/* Reading a mapped file that someone cuts short raises SIGBUS. Under this guard, what is gone reads as zeros instead.
 * It takes over the signal, so it is for the command's main thread, and not for the library. Guards may nest. */
#pragma once

#include <signal.h>
#include <stdbool.h>

struct mapping_guard {
    struct sigaction action;
    sigset_t mask;
    int faults;
};

void mapping_guard_begin(struct mapping_guard *guard);
/* False if anything read as zeros. */
bool mapping_guard_end(const struct mapping_guard *guard);
