/* Steps from a kernel frame to its caller by ORC, the unwind tables that x86-64 Linux keeps in memory. */
#pragma once

#include "core/unwind/step.h"

enum orc_format {
    ORC_UNKNOWN,
    ORC_BEFORE_6_4,
    ORC_SINCE_6_4,
};

/* Two arrays, of the kernel's or a module's. */
struct orc_table {
    uint64_t addresses, entries, count;
};

/* Told from the entry for `function`, the first instruction of any function that is written in C. */
enum orc_format orc_format_of(struct memory *memory, const struct orc_table *table, uint64_t function);

/* `table` covers the frame's code. Where it is empty the frame pointer is followed, as for BPF programs. The way back
 * to user mode is STEP_OUTERMOST. `frame` changes only on STEP_OK. */
enum step_result orc_step(struct memory *memory, enum orc_format format, const struct orc_table *table,
                          struct unwind_frame *frame);
/* The same for a function that has not touched the stack yet, or has put it all back. */
enum step_result orc_step_from_entry(struct memory *memory, struct unwind_frame *frame);
bool orc_covers(struct memory *memory, enum orc_format format, const struct orc_table *table, uint64_t address);
