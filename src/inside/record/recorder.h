/* This process's end of the recording. All but recorder_start is signal-safe and lock-free.
 *
 * What belongs to one process lives in memory that the kernel zeroes in the child of any fork. So a child starts
 * afresh with no handler to run, and with no system call that a sandbox might forbid. */
#pragma once

#include "core/layout/process_row.h"

#include <grapnel/error.h>

struct recorder {
    struct recording *recording;
    enum agent_task task; /* this and `library` are copies, out of reach of other processes */
    char library[ROW_PATH_SIZE];
    char executable[ROW_PATH_SIZE];
    struct recorder_state *state;
};

struct recorder_state {
    struct process_row *_Atomic row; /* NULL until the process has something to record */
    _Atomic uint32_t record_cursor;
};

extern struct recorder recorder;

enum grapnel_status recorder_start(struct recording *recording, struct grapnel_error *error);

/* Zeroed now and after each fork. NULL on failure. */
void *recorder_allocate_per_process(size_t size);

/* Made on first use. NULL if the recording is full or closed. */
struct process_row *recorder_row(void);
/* The row that this process already has, if any. Asks for the pid, so it is right in the child of vfork too. */
struct process_row *recorder_existing_row(void);

void recorder_note_gap(enum observation_gap gap);

/* A zeroed site or module record, to fill in and then link to one of the row's lists. NULL if the pool is full. */
void *recorder_new_record(struct process_row *row, size_t size);
uint32_t recorder_link_record(_Atomic uint32_t *list, void *record);
