/* Steps a frame of a process by the unwind tables in its modules' files. */
#pragma once

#include "outside/symbols/range_index.h"
#include "outside/symbols/sections.h"
#include "outside/target/target.h"

/* For code that the search table does not cover: .eh_frame where there is no such table, and .debug_frame in the file
 * or in its debug file. Starts zeroed, and is read on first use. */
struct section_rules {
    bool is_read;
    struct indexed_section {
        struct section contents;
        struct frame_section section;
        struct range_index entries; /* whose items are offsets */
    } sections[3];
};

void section_rules_free(struct section_rules *rules);

/* As unwind_to_caller. Sets `*gap` if the frame's module has lost its tables, so that frames may be missing. */
enum step_result rules_step(struct target *target, struct memory *stack, struct unwind_frame *frame, const char **gap);
