/* LLVM has no C API for machine code. This shows a function as plain arrays, after register allocation and before
 * branches get their final size, and inserts assembly into it. */
#pragma once

#include <llvm-c/Core.h>
#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    /* Registers have their DWARF numbers. These are the integer ones of every CPU. */
    MACHINE_REGISTERS = 32,
    MACHINE_OPERANDS = 5,
};

enum machine_kind {
    MACHINE_CODE,
    MACHINE_NOTE, /* a label or the like, which takes no space */
    /* Call frame information. Operand 0 is the register, and operand 1 the offset, where there is one. */
    MACHINE_CFA,
    MACHINE_CFA_REGISTER,
    MACHINE_CFA_OFFSET,
    MACHINE_SAVED_AT,
};

struct machine_operand {
    enum {
        OPERAND_OTHER,
        OPERAND_REGISTER,
        OPERAND_IMMEDIATE
    } kind;
    int64_t value;
};

struct machine_instruction {
    void *handle;
    const char *name; /* of the opcode */
    unsigned opcode;
    enum machine_kind kind;
    bool is_call, is_terminator, is_bundled_with_previous;
    uint32_t written; /* a bit per register */
    struct machine_operand operands[MACHINE_OPERANDS];
    LLVMMetadataRef location;
};

struct machine_block {
    void *handle;
    const struct machine_instruction *first, *end;
    const size_t *successors, *predecessors;
    size_t successor_count, predecessor_count;
};

struct machine_function {
    void *handle;
    LLVMValueRef function;
    const struct machine_block *blocks; /* in the order of the output */
    size_t block_count;
    const struct machine_instruction *instructions;
    size_t instruction_count;
    bool has_cfi;
};

/* Before `next`, which may be the block's end. The arrays go on showing the function as it was. */
void machine_insert(const struct machine_block *block, const struct machine_instruction *next, LLVMMetadataRef location,
                    const char *assembly);
/* `feature` is as in "+avx". */
bool machine_has_feature(const struct machine_function *function, const char *feature);
/* Visits the names of the target's opcodes, until `visit` gives true. */
bool machine_find_opcode(const char *triple, bool (*visit)(const char *name, void *context), void *context);

struct machine_pass {
    /* NULL to leave the module alone. */
    void *(*begin)(LLVMModuleRef module);
    /* `run` gets only the functions that are taken and have a wanted opcode. Each opcode is asked for once. */
    bool (*takes)(void *state, LLVMValueRef function);
    bool (*wants)(void *state, const char *opcode);
    void (*run)(void *state, const struct machine_function *function);
    void (*end)(void *state);
};

/* Puts the pass into every code generator that this process builds from now on. */
void machine_pass_install(const struct machine_pass *pass);

#ifdef __cplusplus
}
#endif
