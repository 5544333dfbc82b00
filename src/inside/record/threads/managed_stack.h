/* Writes Java and Python stacks to the recording, each stack and each name once. Signal-safe and lock-free. */
#pragma once

#include "core/layout/managed_records.h"
#include "core/layout/process_row.h"
#include "core/layout/thread_rows.h"

/* What a language's runtime knows of a thread that is about to be created. */
struct managed_origin {
    uint32_t stack;             /* the offset of its record, or 0 */
    bool only_runtime_renames;  /* its name at the kernel is a copy, perhaps abridged, and so is ignored */
    char name[WHOLE_NAME_SIZE]; /* or empty */
};

/* Start with `row` set, and `depth` and the flags cleared. */
struct managed_stack {
    struct process_row *row;
    uint32_t depth;
    bool is_truncated, has_failed, starts_worker;
    struct recorded_managed_frame frames[MANAGED_MAX_DEPTH];
};

/* The offset of its record, or 0 if there is no room. */
uint32_t managed_text_record(struct process_row *row, const char *text);

/* Adds the next frame outward. `file` may be NULL. False once no more can be added. */
bool managed_stack_add(struct managed_stack *stack, const char *function, const char *file, uint32_t line);
/* The offset of its record. 0 if it is empty, or there is no room. */
uint32_t managed_stack_record(const struct managed_stack *stack);
