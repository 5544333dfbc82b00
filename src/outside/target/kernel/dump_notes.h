/* What the notes of a kernel's dump say: each CPU's registers, and where the page tables are. */
#pragma once

#include "outside/target/core/core_file.h"
#include "outside/target/kernel/machine.h"

/* Whether only a kernel's dump has such a note. */
bool dump_note_is_kernels(const struct core_note *note);
/* Give each note in the file's order. False when out of memory. */
bool dump_note_apply(struct machine *machine, const struct core_note *note);
