/* What LLVM's C API lacks for IR, in every version from 14 on. */
#pragma once

#include <llvm-c/Core.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FOR_EACH_FUNCTION(function, module)                                                                            \
    for (LLVMValueRef function = LLVMGetFirstFunction(module); (function); (function) = LLVMGetNextFunction(function))
#define FOR_EACH_BLOCK(block, function)                                                                                \
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); (block); (block) = LLVMGetNextBasicBlock(block))
#define FOR_EACH_INSTRUCTION(instruction, block)                                                                       \
    for (LLVMValueRef instruction = LLVMGetFirstInstruction(block); (instruction);                                     \
         (instruction) = LLVMGetNextInstruction(instruction))
#define FOR_EACH_USE(use, value) for (LLVMUseRef use = LLVMGetFirstUse(value); (use); (use) = LLVMGetNextUse(use))

/* The compiler goes on, but writes no object. */
void llvm_report_error(LLVMContextRef context, const char *message);
__attribute__((noreturn)) void llvm_out_of_memory(void);

const char *llvm_opcode_name(LLVMValueRef instruction);
/* The function or alias that a call names; NULL for an indirect call or inline assembly. */
LLVMValueRef llvm_called_global(LLVMValueRef call);
bool llvm_may_throw(LLVMValueRef call);
bool llvm_is_musttail(LLVMValueRef instruction);
void llvm_forbid_tail_call(LLVMValueRef call);
/* The optimiser may then neither drop the function nor change how it is called. */
void llvm_keep(LLVMValueRef function);

/* The instruction before which to insert, so as to run when `instruction` has completed. May add a block. */
LLVMValueRef llvm_point_after(LLVMValueRef instruction);
/* The musttail call in the block that `ret` ends, or NULL. Nothing may come between them. */
LLVMValueRef llvm_musttail_before(LLVMValueRef ret);
/* Replaces the call with an invoke. */
void llvm_unwind_to(LLVMValueRef call, LLVMBasicBlockRef pad);

/* The symbol of the source function that a location is in. */
const char *llvm_location_symbol(LLVMMetadataRef location);
/* Makes that work once the function is inlined: line tables alone leave C++ symbols out. */
void llvm_record_symbol(LLVMValueRef function);

#ifdef __cplusplus
}
#endif
