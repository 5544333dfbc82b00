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

/* How to step through a signal trampoline that has no CFI. */
struct bare_signal_frame {
    uint64_t code;         /* its first bytes; 0 where the trampoline has CFI */
    uint32_t registers_at; /* from the stack pointer to the saved registers, which the pc follows */
};

struct cpu {
    const char *name;
    uint16_t elf_machine;
    uint8_t sp;
    uint8_t fp;
    uint64_t callee_saved; /* a bit per register */
    uint64_t address_mask; /* clears a return address's signature */
    /* From the frame pointer to the caller's frame pointer, which the return address follows. */
    int8_t frame_record_at;
    struct bare_signal_frame signal_frame;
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
