/* A program and its descendants, as their parent sees them: who is alive, who gets a signal, and when they are done.
 * For a process that does nothing else: it blocks all signals, adopts orphans, and its owner reaps all children. */
#pragma once

#include "outside/control/signal_relay.h"
#include "outside/target/proc.h"

#include <poll.h>

struct family {
    int pid;         /* the program's, which the owner sets */
    int wait_status; /* once `has_ended` */
    bool has_ended;
    bool waits_for_descendants;
    bool is_traced; /* which the owner sets */

    bool is_open;
    unsigned requests_to_end;
    struct signal_relay relay;
    VECTOR(int) strangers; /* children that are not the program's, such as a shell's `2> >(tee log)` */
};

enum {
    MAX_OTHER_INPUTS = 3
};

/* Before the program is started. Close it also after a failure; a zeroed one may be closed too. */
enum grapnel_status family_open(struct family *family, bool waits_for_descendants, struct grapnel_error *error);
void family_close(struct family *family);

/* Waits for a signal, for one of `others`, or for `milliseconds` unless that is -1, and relays signals. Returns whether
 * there may be children to reap. */
bool family_poll(struct family *family, struct pollfd *others, size_t count, int milliseconds);
/* For a child that has ended, or has stopped as a whole. `status` is from waitpid. */
void family_note(struct family *family, int pid, int status);

/* The program, and its descendants that are alive. */
void family_list_alive(const struct family *family, struct proc_list *list);
/* Whether it is time to report. */
bool family_is_done(struct family *family);
