#include "compiler/ir/boundaries.h"

#include "compiler/ir/coroutines.h"
#include "compiler/pass/attributes.h"
#include "compiler/pass/site.h"
#include "core/base/macros.h"

void instructions_free(struct instructions *instructions)
{
    free(instructions->list.items);
}

LLVMValueRef past_allocas(LLVMValueRef point)
{
    while (LLVMIsAAllocaInst(point) && LLVMIsAConstant(LLVMGetOperand(point, 0)))
        point = LLVMGetNextInstruction(point);
    return point;
}

LLVMValueRef entry_point(LLVMValueRef function)
{
    return past_allocas(LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function)));
}

LLVMValueRef point_before(LLVMValueRef instruction)
{
    LLVMValueRef tail_call = LLVMIsAReturnInst(instruction) ? llvm_musttail_before(instruction) : NULL;
    return tail_call ? tail_call : past_allocas(instruction);
}

/* C++'s if the module has it, since only functions that share one are inlined into each other. libgcc's runs cleanups
 * as well, and needs no C++ library. */
static LLVMValueRef find_personality(struct job *job)
{
    static const char plain[] = "__gcc_personality_v0";
    LLVMValueRef routine = LLVMGetNamedFunction(job->module, "__gxx_personality_v0");
    routine = routine ? routine : LLVMGetNamedFunction(job->module, plain);
    routine = routine ? routine : LLVMAddFunction(job->module, plain, LLVMFunctionType(job->int_type, NULL, 0, true));
    return LLVMConstPointerCast(routine, job->pointer_type);
}

static LLVMBasicBlockRef add_cleanup_pad(struct job *job, LLVMValueRef function)
{
    if (!LLVMHasPersonalityFn(function))
        LLVMSetPersonalityFn(function, find_personality(job));
    LLVMTypeRef fields[] = {job->pointer_type, job->int_type};
    LLVMTypeRef exception = LLVMStructTypeInContext(job->context, fields, LENGTH_OF(fields), false);
    LLVMBasicBlockRef block = LLVMAppendBasicBlockInContext(job->context, function, "grapnel.unwind");
    LLVMPositionBuilderAtEnd(job->builder, block);
    LLVMSetCurrentDebugLocation2(job->builder, site_location(job, function, NULL));
    LLVMValueRef pad = LLVMBuildLandingPad(job->builder, exception, NULL, 0, "");
    LLVMSetCleanup(pad, true);
    LLVMBuildResume(job->builder, pad);
    return block;
}

static void route_exceptions(struct job *job, LLVMValueRef function)
{
    CLEANUP(instructions_free) struct instructions calls = {0};
    FOR_EACH_BLOCK (block, function) {
        FOR_EACH_INSTRUCTION (instruction, block) {
            /* Otherwise an exception that no clause catches flies past. */
            if (LLVMIsALandingPadInst(instruction))
                LLVMSetCleanup(instruction, true);
            if (LLVMIsACallInst(instruction) && llvm_may_throw(instruction) && !llvm_is_musttail(instruction))
                ENSURE(VECTOR_ADD(&calls.list, instruction));
        }
    }
    LLVMBasicBlockRef pad = calls.list.count ? add_cleanup_pad(job, function) : NULL;
    /* From the last, so that each split moves only a few instructions. */
    for (size_t i = calls.list.count; i-- > 0;)
        llvm_unwind_to(calls.list.items[i], pad);
}

void exits_gather(struct job *job, LLVMValueRef function, struct instructions *exits)
{
    coroutine_part_exits(job, function);
    if (!attribute_is_set(function, WHOLE_FUNCTION, "nounwind"))
        route_exceptions(job, function);
    FOR_EACH_BLOCK (block, function) {
        LLVMValueRef last = LLVMGetBasicBlockTerminator(block);
        if (LLVMIsAReturnInst(last) || (LLVMIsAResumeInst(last) && !coroutine_is_resumed_exit(job, last)))
            ENSURE(VECTOR_ADD(&exits->list, last));
    }
}
