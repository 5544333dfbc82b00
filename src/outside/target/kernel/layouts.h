/* Where the members of the kernel's structures lie, from the kernel's own BTF. */
#pragma once

#include <grapnel/error.h>

#include <stddef.h>
#include <stdint.h>

enum member {
    TASK_LINK,
    TASK_THREAD_LINK,
    TASK_SIGNAL,
    TASK_PID,
    TASK_NAME,
    TASK_STATE,
    TASK_STACK,
    TASK_SAVED_SP,
    SIGNAL_THREADS,
    SWITCH_FRAME_BP,
    SWITCH_FRAME_PC,
    RUN_QUEUE_CURRENT,
    RUN_QUEUE_IDLE,

    MODULE_LINK,
    MODULE_NAME,
    MODULE_CODE,
    MODULE_CODE_SIZE,
    MODULE_INIT_CODE,
    MODULE_INIT_CODE_SIZE,
    MODULE_SYMBOL_TABLE,
    SYMBOL_TABLE_ENTRIES,
    SYMBOL_TABLE_COUNT,
    SYMBOL_TABLE_NAMES,
    SYMBOL_TABLE_TYPES,
    MODULE_ORC_COUNT,
    MODULE_ORC_ADDRESSES,
    MODULE_ORC_ENTRIES,
    MEMBER_COUNT
};

struct layouts {
    struct member_place {
        uint32_t offset;
        uint32_t size; /* 0 if this kernel has no such member */
    } members[MEMBER_COUNT];
};

enum grapnel_status layouts_read(const void *btf, size_t size, struct layouts *layouts, struct grapnel_error *error);
/* Fails, and names it, if a member from `first` to `last` is missing. */
enum grapnel_status layouts_require(const struct layouts *layouts, enum member first, enum member last,
                                    struct grapnel_error *error);
