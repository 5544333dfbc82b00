/* Records the threads of a process that was not started under grapnel: loads the agent into it, and removes the hooks
 * again. Whenever the command dies, the process runs on. docs/attach.md says how. */
#pragma once

#include "core/layout/process_row.h"
#include "outside/control/recording_host.h"
#include "outside/target/proc.h"
#include "outside/target/target.h"

#include <signal.h>

struct attachment {
    struct recording_host host;
    int pid;
    bool has_ended;    /* the process has exited, or runs another program */
    int ending_signal; /* SIGINT, SIGTERM or SIGHUP, once one has asked us to leave; or 0 */

    struct borrower *borrower;
    struct process_row *row;
    uint64_t desk;
    struct proc_list seen; /* see heirs_find */
    bool is_hooked;
    int process_fd, signal_fd;
    sigset_t signals_before;
};

/* On success the process has a row with `is_command`. The three signals above are blocked until the attachment is
 * closed, which it must be also after a failure. */
enum grapnel_status attachment_begin(struct attachment *attachment, int pid, bool keep_released,
                                     struct grapnel_error *error);

/* For reading the process's stacks until the attachment is closed: it sees through a write that a stop cuts short. */
struct stop_hook attachment_stop_hook(const struct attachment *attachment);

/* One round of waiting, of at most `milliseconds` unless that is -1; it may well be shorter. Sets `has_ended` and
 * `ending_signal`. Returns whether the doorbell rang. */
bool attachment_serve(struct attachment *attachment, int milliseconds);

/* Removes the hooks, also from the processes that were forked with them. The recording stops changing, and can be read
 * until the attachment is closed. That holds after a failure too, which is worth a warning: the hooks then stay, and do
 * nothing. */
enum grapnel_status attachment_end(struct attachment *attachment, struct grapnel_error *error);

/* Ends it first, if need be. */
void attachment_close(struct attachment *attachment);
