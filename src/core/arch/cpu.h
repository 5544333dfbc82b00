/* What the unwinder must know of each CPU. Every table is built on every host. Registers have DWARF's numbers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Enough for the integer registers of every CPU. No return address depends on the others. */
enum {
    REGISTER_COUNT = 32
};

struct registers {
    uint64_t pc;
    uint64_t known; /* a bit per register */
    uint64_t value[REGISTER_COUNT];
};

/* What the kernel leaves on the stack for a signal handler. Its trampoline may have no CFI, or none worth having. */
struct signal_frame {
    uint64_t code;          /* the trampoline's first bytes */
    uint8_t system_call_at; /* in the trampoline */
    uint8_t context_at;     /* from the trampoline's stack pointer to the ucontext_t */
    uint8_t words_at;       /* from the ucontext_t to the saved registers */
    uint8_t word_count, register_count;
    uint8_t pc_word, word_of[REGISTER_COUNT];
};

struct cpu {
    const char *name;
    uint16_t elf_machine;
    uint8_t sp;
    uint8_t fp;
    uint8_t link;          /* the return address's register, if only in DWARF */
    bool call_pushes;      /* a call leaves the return address on the stack instead */
    uint64_t callee_saved; /* a bit per register */
    uint64_t address_mask; /* clears a return address's signature */
    /* From the frame pointer to the caller's frame pointer, which the return address follows. */
    int8_t frame_record_at;
    struct signal_frame signal_frame;
    /* The relocations that store a symbol's address: for a PLT call, in the GOT, and in data. */
    uint32_t call_relocation, address_relocation, data_relocation;
};

/* NULL for a CPU that grapnel does not know. */
const struct cpu *cpu_for_machine(unsigned elf_machine);

static inline bool registers_know(const struct registers *registers, uint64_t number)
{
    return number < REGISTER_COUNT && (registers->known >> number & 1);
}

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
    registers->value[number] = value;
    registers->known |= 1ULL << number;
}

/* `words` are a signal frame's saved registers. */
static inline void registers_from_signal(const struct cpu *cpu, const uint64_t *words, struct registers *registers)
{
    registers->pc = words[cpu->signal_frame.pc_word];
    registers->known = 0;
    for (unsigned number = 0; number < cpu->signal_frame.register_count; number++)
        registers_set(registers, number, words[cpu->signal_frame.word_of[number]]);
}
