/* Makes an ELF file of a module in a target's memory, for one that has no file or has lost it. */
#pragma once

#include "outside/target/target.h"

/* Of one that is mapped whole, with its table of sections, as the vDSO is. */
bool rebuild_whole(struct target *target, const struct target_module *module, struct elf_file *file);
/* Of any other. The file has the unwind tables and the exported names. */
bool rebuild_from_segments(struct target *target, const struct target_module *module, struct elf_file *file);
