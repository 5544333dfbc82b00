/* The stacks of a target's threads, named and grouped: what the formats read. */
#pragma once

#include "outside/target/target.h"

/* Threads that have the same stack. */
struct stack_group {
    const struct frame **frames; /* named; from the innermost */
    const bool *is_signalled;    /* for each: a signal interrupted it, and the frames before it are the handler's */
    size_t frame_count;
    const char *stopped_because; /* NULL if it is complete */
    VECTOR(const struct target_thread *) threads;
};

struct thread_stack {
    const struct target_thread *thread;
    const struct stack_group *group;
};

/* Borrows the target's files and warnings, until that is closed. Its threads are copies with no registers. */
struct stack_result {
    const char *name;
    int pid;
    bool is_kernel;
    bool is_partial;                     /* the input is wrong or damaged, and a warning says how */
    VECTOR(struct thread_stack) threads; /* in the target's order, in which a faulting thread is first */
    VECTOR(struct stack_group *) groups; /* by their first thread */
    VECTOR(const char *) warnings;
    struct arena arena;
};

/* Walks and names `count` of the target's threads. Free the result also after a failure. */
enum grapnel_status stack_result_take(struct target *target, struct target_thread *threads, size_t count,
                                      struct stack_result *result, struct grapnel_error *error);
void stack_result_free(struct stack_result *result);
