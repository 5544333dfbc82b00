/* Reads the calling thread's stacks without ever faulting, however wrong the address. Signal-safe. */
#pragma once

#include "core/base/macros.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Addresses from `low` up to `high` are known to be readable. */
struct stack_range {
    uintptr_t low, high;
};

/* What is known of the stack that the thread started on. Empty at first. */
extern THREAD_LOCAL struct stack_range own_stack_home;

/* A readable range that begins at or below the live stack pointer `sp`. Asks the kernel about pages that are new. */
struct stack_range own_stack_explore(uintptr_t sp);

static inline struct stack_range own_stack_around(uintptr_t sp)
{
    struct stack_range home = own_stack_home;
    return LIKELY(sp >= home.low && sp < home.high) ? home : own_stack_explore(sp);
}

/* The same for a stack pointer that was saved: it may be in a guard page, or anywhere. The range may be empty. */
struct stack_range own_stack_around_saved(uintptr_t sp);

/* Makes `range` cover the `size` bytes at `address`, by growing or moving it. False if they are unreadable. */
bool own_stack_cover(struct stack_range *range, uintptr_t address, size_t size);
