/* Stands between signals and the program, so that it gets each one once, as it would without us. */
#pragma once

#include "outside/control/witness.h"

#include <signal.h>
#include <sys/signalfd.h>

struct signal_relay {
    int fd; /* readable when signal_relay_next has one */
    struct witness witness;
    /* As we found them, for the program to have. */
    sigset_t original_mask;
    struct sigaction original_child_action;
    bool was_told_to_stop;
};

struct relayed_signal {
    struct signalfd_siginfo info;
    bool went_to_group;
};

/* Blocks every signal, and leaves them blocked when it is closed. Close the relay also after a failure. */
enum grapnel_status signal_relay_open(struct signal_relay *relay, struct grapnel_error *error);
/* In the child, before exec. Signal-safe. */
void signal_relay_restore(const struct signal_relay *relay);

/* The next signal that someone sent. False when there are no more. */
bool signal_relay_next(struct signal_relay *relay, struct relayed_signal *signal);
/* Sends it on, unless `pid` has had it or sent it. */
void signal_relay_pass(const struct relayed_signal *signal, int pid);
/* The program, `pid`, has stopped; or with `pid` 0, what it left behind. A shell waits for us to stop too. */
void signal_relay_follow_stop(struct signal_relay *relay, int pid, int signal);

void signal_relay_close(struct signal_relay *relay);
