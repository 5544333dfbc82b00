/* The command's end of the recording: it makes the memory, hands it to agents that ask, and hears the doorbell. */
#pragma once

#include "core/layout/invitation.h"

#include <grapnel/error.h>

#include <pthread.h>

struct recording_host {
    struct recording *recording;
    size_t size;
    struct invitation invitation; /* also a string */
    int memory_fd;
    int socket_fd; /* readable when recording_host_answer has work */
    int bell_fd;   /* an eventfd, readable after a ring */

    pthread_t listener;
    bool is_listening;
    _Atomic bool is_closing;
};

/* Starts a thread, which takes the caller's signal mask. Close the host also after a failure. */
enum grapnel_status recording_host_open(struct recording_host *host, enum agent_task task, struct grapnel_error *error);
void recording_host_answer(struct recording_host *host);
/* Processes that are still alive stop recording and run on. */
void recording_host_close(struct recording_host *host);
