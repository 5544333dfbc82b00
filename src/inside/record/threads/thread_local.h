/* What the tracker keeps in each thread's own storage. Static TLS lies at a fixed distance from a thread's handle,
 * and libc resets it whenever a handle is reused, so it doubles as the map from handles to records. Signal-safe. */
#pragma once

#include "inside/record/threads/tracked_thread.h"

struct thread_local_state {
    struct tracked_thread *tracked;
    char name[THREAD_NAME_SIZE]; /* for the threads that it creates, which inherit it */
};

/* `handle` must be valid: libc is about to use it, or has just made it. */
struct thread_local_state *thread_local_of(pthread_t handle);

/* NULL for a thread that the tracker never saw. */
struct tracked_thread *thread_local_record(pthread_t handle);

void thread_local_rename(pthread_t handle, const char *name);
