/* Tells a signal that was sent to our whole process group from one sent to us alone.
 *
 * The program shares our group, so it has had the first kind already and must be passed only the second. siginfo does
 * not say which it was. An idle process in the group does: it blocks every signal, and says which it has pending. */
#pragma once

#include <grapnel/error.h>

#include <stdbool.h>

struct witness {
    int pid; /* 0 if there is none */
    int fd;
};

/* The caller must have every signal blocked. `command` becomes the witness's arguments, so that `pkill -f` hits it
 * exactly when it hits the program. */
enum grapnel_status witness_start(struct witness *witness, char *const *command, struct grapnel_error *error);

/* 1 if it had `signal` pending, which it then has no longer; 0 if not; -1 if it does not answer. */
int witness_take(struct witness *witness, int signal);

void witness_stop(struct witness *witness);
