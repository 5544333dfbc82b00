/* Tells a signal that was sent to our whole process group from one sent to us alone.
 *
 * The program shares our group, so it has had the first kind already and must be passed only the second. siginfo does
 * not say which it was. An idle process in the group does, by telling us of each signal that it gets. */
#pragma once

#include <grapnel/error.h>

#include <stdbool.h>
#include <stdint.h>

/* The witness sends one for each signal, and one with signal 0 for each of ours. Ours holds the pid to watch, or 0. */
struct witness_message {
    uint32_t signal, pid;
};

struct witness {
    int pid; /* 0 if there is none */
    int fd;  /* readable when witness_listen has work; -1 if there is none */
    struct sighting {
        struct witness_message message;
        uint64_t heard_at;
    } sightings[256];
    unsigned next_sighting;
};

/* The caller must have every signal blocked. */
enum grapnel_status witness_start(struct witness *witness, struct grapnel_error *error);

/* Call it promptly, so that a signal that only the witness got grows stale. */
void witness_listen(struct witness *witness);

/* 1 if it has just had that signal from that sender, or has it within `patience_ms`; 0 if not; -1 if it does not
 * answer. Each sighting counts once. */
int witness_take(struct witness *witness, struct witness_message signal, int patience_ms);

/* Has it continue us once `pid` is no longer stopped: whoever continues that one alone would leave us stopped. */
void witness_watch(struct witness *witness, int pid);

void witness_stop(struct witness *witness);
