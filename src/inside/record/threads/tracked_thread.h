/* The private record of each thread that has not been released, and its row in the recording.
 * Signal-safe and lock-free, after tracked_threads_start. */
#pragma once

#include "core/layout/managed_records.h"
#include "core/layout/process_row.h"
#include "core/layout/thread_rows.h"

#include <grapnel/error.h>

#include <pthread.h>

enum tracked_state {
    TRACKED_INTRODUCING = 1,
    TRACKED_INTRODUCED = 2,
    TRACKED_AWAITED = 4, /* someone sleeps until it is introduced */
    /* These three happen in any order, and whoever brings the last one frees the record. */
    TRACKED_CREATE_RETURNED = 8,
    TRACKED_FINISHED = 16,
    TRACKED_RELEASED = 32,
};

/* Pointers stay out of the recording, which less trusted processes can write to. */
struct tracked_thread {
    _Atomic uint32_t state; /* a futex */
    _Atomic uint32_t next_free;
    struct process_row *process;
    struct thread_row *row;
    pthread_t handle;
    pthread_t *handle_out;
    void *(*routine)(void *);
    void *argument;
    struct site_record *site;
    struct text_record *whole_name; /* made on first need, and then reused with the row */
    bool detached_at_birth, only_runtime_renames;
};

enum grapnel_status tracked_threads_start(struct grapnel_error *error);

/* With its state cleared, and a row that has no flags. NULL if there is no room. */
struct tracked_thread *tracked_thread_take(struct process_row *process);
/* For a thread that never came to be. */
void tracked_thread_give_back(struct tracked_thread *thread);
/* False in the child of a fork, which a signal handler can make at any moment. The record can still be read there, but
 * its rows are the parent's, and the functions here leave them alone. */
bool tracked_thread_is_ours(const struct tracked_thread *thread);
/* Whether `thread`, which may be any value at all, is the record of `handle`. */
bool tracked_thread_is(const struct tracked_thread *thread, pthread_t handle);

/* Every record that has been used, free ones too. Any of them may be taken or given back meanwhile. */
void tracked_threads_visit(void (*visit)(struct tracked_thread *thread));

/* Its name in Java or Python. Empty for none, so that the kernel's counts. */
void tracked_thread_set_whole_name(struct tracked_thread *thread, const char *name);

/* These count the event and show it in the row. After the last three, the record may be another thread's. */
void tracked_thread_born(struct tracked_thread *thread);
void tracked_thread_create_returned(struct tracked_thread *thread);
void tracked_thread_finished(struct tracked_thread *thread);
void tracked_thread_released(struct tracked_thread *thread, enum thread_flag how);
