/* Each CPU's registers by name, and as Linux lays them out for ptrace and in a core's NT_PRSTATUS. */
#pragma once

#include "outside/target/target.h"

/* As gdb calls it. NULL if there is no register of that DWARF number. */
const char *register_name(const struct cpu *cpu, unsigned number);
const char *register_pc_name(const struct cpu *cpu);
/* Which word of a user_regs_struct holds it. */
size_t register_linux_index(const struct cpu *cpu, unsigned number);

/* Fills the thread's `registers` and `other_registers` from a user_regs_struct, and puts the latter in `arena`. False
 * if it is too short. */
bool registers_from_linux(const struct cpu *cpu, struct cursor words, struct arena *arena,
                          struct target_thread *thread);
/* The same from registers by gdb's names. One with no name ends them. */
void registers_from_named(const struct cpu *cpu, const struct named_register *named, struct arena *arena,
                          struct target_thread *thread);
/* One of its `other_registers`. */
bool registers_other(const struct target_thread *thread, const char *name, uint64_t *value);
/* Any of its registers, by gdb's name or as "pc" or "sp". */
bool registers_named(const struct cpu *cpu, const struct target_thread *thread, const char *name, uint64_t *value);
