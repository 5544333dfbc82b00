/* Each CPU's registers by name, and as Linux lays them out for ptrace and in a core's NT_PRSTATUS. */
#pragma once

#include "outside/target/target.h"

/* As gdb calls it. NULL if there is no register of that DWARF number. */
const char *register_name(const struct cpu *cpu, unsigned number);
/* The other way. REGISTER_COUNT if no register of that name has a DWARF number. */
unsigned register_number(const struct cpu *cpu, const char *name);
const char *register_pc_name(const struct cpu *cpu);
const char *register_thread_pointer_name(const struct cpu *cpu);
/* Which word of a user_regs_struct holds it. */
size_t register_linux_index(const struct cpu *cpu, unsigned number);

/* Fills the thread's `registers` and `other_registers` from a user_regs_struct, and puts the latter in `arena`. False
 * if it is too short. */
bool registers_from_linux(const struct cpu *cpu, struct cursor words, struct arena *arena,
                          struct target_thread *thread);
/* The same from registers by gdb's names. One with no name ends them. */
void registers_from_named(const struct cpu *cpu, const struct named_register *named, struct arena *arena,
                          struct target_thread *thread);
/* After those, for a CPU that keeps it apart, in NT_ARM_TLS. */
void registers_add_thread_pointer(const struct cpu *cpu, uint64_t value, struct target_thread *thread);
/* The name of the call that it is in. NULL if there is none, or its registers do not tell. */
const char *registers_system_call(const struct cpu *cpu, const struct target_thread *thread, struct arena *arena);
/* One of its `other_registers`. */
bool registers_other(const struct target_thread *thread, const char *name, uint64_t *value);
/* Any of its registers, by gdb's name or as "pc" or "sp". */
bool registers_named(const struct cpu *cpu, const struct target_thread *thread, const char *name, uint64_t *value);
