#include "outside/target/registers.h"

#include "core/arch/host.h"
#include "core/base/macros.h"
#include "outside/target/system_calls.h"

enum {
    MAX_LINUX_WORDS = 34
};

struct register_table {
    uint16_t machine;
    const char *pc, *thread_pointer;
    const char *system_call; /* NULL if the kernel forgets it */
    const char *by_number[REGISTER_COUNT];
    const char *linux_order[MAX_LINUX_WORDS + 1];
};

#define AARCH64_NAMES                                                                                                  \
    "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15", "x16",       \
        "x17", "x18", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp"
#define RISCV_NAMES                                                                                                    \
    "ra", "sp", "gp", "tp", "t0", "t1", "t2", "fp", "s1", "a0", "a1", "a2", "a3", "a4", "a5", "a6", "a7", "s2", "s3",  \
        "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6"

static const struct register_table tables[] = {
    {EM_X86_64,
     "rip",
     "fs_base",
     "orig_rax",
     {"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"},
     {"r15", "r14",      "r13", "r12", "rbp",    "rbx", "r11", "r10",     "r9",      "r8", "rax", "rcx", "rdx", "rsi",
      "rdi", "orig_rax", "rip", "cs",  "eflags", "rsp", "ss",  "fs_base", "gs_base", "ds", "es",  "fs",  "gs"}},
    {EM_AARCH64, "pc", "tpidr", NULL, {AARCH64_NAMES}, {AARCH64_NAMES, "pc", "cpsr"}},
    {EM_RISCV, "pc", "tp", NULL, {NULL, RISCV_NAMES}, {"pc", RISCV_NAMES}},
};

static const struct register_table *table_of(const struct cpu *cpu)
{
    const struct register_table *table = tables;
    while (table < tables + LENGTH_OF(tables) - 1 && table->machine != cpu->elf_machine)
        table++;
    return table;
}

const char *register_name(const struct cpu *cpu, unsigned number)
{
    return number < REGISTER_COUNT ? table_of(cpu)->by_number[number] : NULL;
}

const char *register_pc_name(const struct cpu *cpu)
{
    return table_of(cpu)->pc;
}

const char *register_thread_pointer_name(const struct cpu *cpu)
{
    return table_of(cpu)->thread_pointer;
}

size_t register_linux_index(const struct cpu *cpu, unsigned number)
{
    const struct register_table *table = table_of(cpu);
    size_t index = 0;
    while (strcmp(table->linux_order[index], table->by_number[number]) != 0)
        index++;
    return index;
}

unsigned register_number(const struct cpu *cpu, const char *name)
{
    const struct register_table *table = table_of(cpu);
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        const char *known = table->by_number[number];
        if (known && known[0] == name[0] && known[1] == name[1] && !strcmp(known, name))
            return number;
    }
    return REGISTER_COUNT;
}

void registers_from_named(const struct cpu *cpu, const struct named_register *named, struct arena *arena,
                          struct target_thread *thread)
{
    const struct register_table *table = table_of(cpu);
    size_t count = 0;
    while (named[count].name)
        count++;
    struct named_register *other = arena_allocate(arena, (count + 2) * sizeof *other); /* one may be added */
    thread->other_registers = other;
    thread->registers = (struct registers){0};
    for (; named->name; named++) {
        unsigned number = register_number(cpu, named->name);
        if (number < REGISTER_COUNT)
            registers_set(&thread->registers, number, named->value);
        else if (!strcmp(named->name, table->pc))
            thread->registers.pc = named->value;
        else if (other)
            *other++ = *named;
    }
}

bool registers_from_linux(const struct cpu *cpu, struct cursor words, struct arena *arena, struct target_thread *thread)
{
    const char *const *names = table_of(cpu)->linux_order;
    struct named_register named[MAX_LINUX_WORDS + 1] = {0};
    for (size_t i = 0; names[i]; i++)
        named[i] = (struct named_register){names[i], cursor_unsigned(&words, sizeof(uint64_t))};
    if (!words.failed)
        registers_from_named(cpu, named, arena, thread);
    return !words.failed;
}

void registers_add_thread_pointer(const struct cpu *cpu, uint64_t value, struct target_thread *thread)
{
    const char *name = table_of(cpu)->thread_pointer;
    struct named_register *other = (struct named_register *)thread->other_registers;
    while (other && other->name && strcmp(other->name, name) != 0)
        other++;
    if (other)
        *other = (struct named_register){name, value};
}

const char *registers_system_call(const struct cpu *cpu, const struct target_thread *thread, struct arena *arena)
{
    const char *name = table_of(cpu)->system_call;
    uint64_t number = 0;
    bool is_known = name && cpu->elf_machine == HOST_CPU.elf_machine && registers_other(thread, name, &number);
    return is_known ? system_call_name((int64_t)number, arena) : NULL;
}

bool registers_other(const struct target_thread *thread, const char *name, uint64_t *value)
{
    for (const struct named_register *other = thread->other_registers; other && other->name; other++) {
        if (!strcmp(other->name, name)) {
            *value = other->value;
            return true;
        }
    }
    return false;
}

bool registers_named(const struct cpu *cpu, const struct target_thread *thread, const char *name, uint64_t *value)
{
    const struct register_table *table = table_of(cpu);
    bool is_pc = !strcmp(name, "pc") || !strcmp(name, table->pc);
    unsigned number = is_pc || !strcmp(name, "sp") ? cpu->sp : register_number(cpu, name);
    if (!registers_know(&thread->registers, number))
        return registers_other(thread, name, value);
    *value = is_pc ? thread->registers.pc : thread->registers.value[number];
    return true;
}
