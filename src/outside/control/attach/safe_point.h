/* Judges whether a thread may call malloc and the loader from where it stands. Any doubt means no. */
#pragma once

#include "outside/control/attach/site.h"

/* What a stop costs a thread, from the least. */
enum stop_cost {
    COSTS_NOTHING,     /* it waits, and will go on with the time that it has left */
    COSTS_ITS_TIMEOUT, /* it waits, and a timeout would begin again */
    COSTS_ITS_TIME,    /* it is running */
    COSTS_TOO_MUCH,
};

/* The system call that a thread was stopped in, or at the end of. */
struct halted_call {
    int64_t number; /* negative if there is none */
    uint64_t second_argument;
    bool was_waiting;
};

/* From a look at it in /proc. */
enum stop_cost stop_cost_of(const struct task_view *view);

/* NULL if it is safe; otherwise where the thread is, such as "in the loader". */
const char *safe_point_obstacle(const struct target *target, const struct attach_site *site, int tid,
                                const struct raw_stack *stack, struct halted_call call);

#define IN_THE_LOADER "in the loader, or in dl_iterate_phdr"

/* NULL, or where a thread with this stack is that no other should call malloc or the loader now. */
const char *safe_point_hindrance(const struct attach_site *site, const struct raw_stack *stack);

/* The call that a thread waits in, as far as /proc shows it. */
struct halted_call safe_point_waiting_call(int tid);

bool stack_is_in(const struct raw_stack *stack, struct extent module);
