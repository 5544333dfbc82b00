#include "compiler/ir/coroutines.h"

#include "core/base/macros.h"
#include "core/base/text.h"

#include <string.h>

static bool calls(LLVMValueRef value, const char *prefix)
{
    LLVMValueRef global = as_call(value) ? llvm_called_global(value) : NULL;
    return global && text_after(symbol_of(global), prefix);
}

bool coroutine_is_plumbing(LLVMValueRef instruction)
{
    if (calls(instruction, "llvm.coro."))
        return true;
    LLVMValueRef last = LLVMGetBasicBlockTerminator(LLVMGetInstructionParent(instruction));
    if (!LLVMIsASwitchInst(last) || !calls(LLVMGetOperand(last, 0), "llvm.coro.suspend"))
        return false;
    for (LLVMValueRef at = instruction; at; at = LLVMGetPreviousInstruction(at))
        if (calls(at, "llvm.coro.resume") || calls(at, "llvm.coro.await.suspend"))
            return true;
    return instruction == last;
}

bool coroutine_is_helper(LLVMValueRef function)
{
    return strstr(symbol_of(function), "__await_suspend_wrapper_");
}

static unsigned mark_kind(const struct job *job)
{
    static const char name[] = "grapnel.resumed";
    return LLVMGetMDKindIDInContext(job->context, name, sizeof name - 1);
}

bool coroutine_is_resumed_exit(const struct job *job, LLVMValueRef instruction)
{
    return LLVMIsAResumeInst(instruction) && LLVMGetMetadata(instruction, mark_kind(job));
}

static LLVMBasicBlockRef copy_block(struct job *job, LLVMBasicBlockRef original)
{
    LLVMBasicBlockRef block = LLVMAppendBasicBlockInContext(job->context, LLVMGetBasicBlockParent(original), "");
    LLVMPositionBuilderAtEnd(job->builder, block);
    LLVMSetCurrentDebugLocation2(job->builder, NULL);
    struct table copies = {0};
    FOR_EACH_INSTRUCTION (instruction, original) {
        LLVMValueRef copy = ENSURE(table_add(&copies, (uintptr_t)instruction, LLVMInstructionClone(instruction)));
        for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(copy); i++) {
            LLVMValueRef operand = table_find(&copies, (uintptr_t)LLVMGetOperand(copy, i));
            if (operand)
                LLVMSetOperand(copy, i, operand);
        }
        LLVMInsertIntoBuilder(job->builder, copy);
    }
    table_free(&copies, NULL);
    return block;
}

void coroutine_part_exits(struct job *job, LLVMValueRef function)
{
    FOR_EACH_BLOCK (block, function) {
        /* llvm.coro.end gives true in a resumed part. */
        LLVMValueRef branch = LLVMIsABranchInst(LLVMGetBasicBlockTerminator(block));
        if (!branch || !LLVMIsConditional(branch) || !calls(LLVMGetCondition(branch), "llvm.coro.end"))
            continue;
        LLVMBasicBlockRef shared = LLVMGetSuccessor(branch, 0);
        LLVMValueRef last = LLVMGetBasicBlockTerminator(shared);
        if (!LLVMIsAResumeInst(last) || coroutine_is_resumed_exit(job, last) ||
            LLVMIsAPHINode(LLVMGetFirstInstruction(shared)))
            continue;
        LLVMBasicBlockRef own = copy_block(job, shared);
        LLVMSetSuccessor(branch, 0, own);
        LLVMSetMetadata(LLVMGetBasicBlockTerminator(own), mark_kind(job),
                        LLVMMetadataAsValue(job->context, LLVMMDNodeInContext2(job->context, NULL, 0)));
    }
}
