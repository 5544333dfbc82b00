/* Where a command that attaches meets the agent. The desk lies in the agent's own memory, and an ELF note leads to it.
 * The command calls its functions on a thread that it has borrowed, and reads the rest from outside. */
#pragma once

#include "core/layout/recording.h"

#include <grapnel/error.h>

enum {
    NOTE_OF_DESK = 2,
    /* For the recording to arrive. A process with only one thread stands still this long if the command dies. */
    DESK_PATIENCE_MS = 500,
};

/* The agent is loaded from a memory file. The loader keeps the path for good, so it is one that no program would use.
 */
#define ATTACHED_AGENT_PATH "/proc/thread-self/fd/../fd//"

#define USE_SNAPSHOT "leave out --duration: `grapnel threads -p PID` shows what is recorded"
#define ALREADY_RECORDED "another grapnel is recording it\n" USE_SNAPSHOT

struct attach_desk {
    uint64_t magic; /* RECORDING_MAGIC */
    /* Unless an earlier visit is still going on, it makes the offer and then gives the answer.
     * `visit` is any number that has not been used before. */
    void (*begin)(uint64_t visit);
    /* Removes the hooks. False if a thread still uses the recording, so that it stays mapped. */
    long (*end)(void);

    /* During a visit: a pid, so that the child of a fork is not left busy. */
    _Atomic int64_t busy_process;

    /* While this is the visit, the agent waits for the recording's descriptor to be sent into `socket`. */
    _Atomic uint64_t offered_to;
    int64_t socket;

    _Atomic uint64_t answered_to;
    struct grapnel_error answer;
};
