#include "compiler/bridge/ir.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

using namespace llvm;

void llvm_report_error(LLVMContextRef context, const char *message)
{
    unwrap(context)->emitError(message);
}

void llvm_out_of_memory(void)
{
    report_bad_alloc_error("grapnel");
}

const char *llvm_opcode_name(LLVMValueRef instruction)
{
    return unwrap<Instruction>(instruction)->getOpcodeName();
}

LLVMValueRef llvm_called_global(LLVMValueRef call)
{
    return wrap(dyn_cast<GlobalValue>(unwrap<CallBase>(call)->getCalledOperand()->stripPointerCasts()));
}

bool llvm_may_throw(LLVMValueRef call)
{
    const auto *base = unwrap<CallBase>(call);
    const Function *callee = base->getCalledFunction();
    return !base->doesNotThrow() && !base->isInlineAsm() && !(callee && callee->isIntrinsic());
}

bool llvm_is_musttail(LLVMValueRef instruction)
{
    const auto *call = dyn_cast<CallInst>(unwrap(instruction));
    return call && call->isMustTailCall();
}

void llvm_forbid_tail_call(LLVMValueRef call)
{
    unwrap<CallInst>(call)->setTailCallKind(CallInst::TCK_NoTail);
}

void llvm_keep(LLVMValueRef function)
{
    auto *kept = unwrap<Function>(function);
    appendToCompilerUsed(*kept->getParent(), {kept});
}

LLVMValueRef llvm_point_after(LLVMValueRef instruction)
{
    auto *done = unwrap<Instruction>(instruction);
    if (auto *invoke = dyn_cast<InvokeInst>(done)) {
        SplitCriticalEdge(invoke, 0);
        return wrap(&*invoke->getNormalDest()->getFirstInsertionPt());
    }
    return wrap(isa<PHINode>(done) ? &*done->getParent()->getFirstInsertionPt() : done->getNextNode());
}

LLVMValueRef llvm_musttail_before(LLVMValueRef ret)
{
    return wrap(unwrap<Instruction>(ret)->getParent()->getTerminatingMustTailCall());
}

void llvm_unwind_to(LLVMValueRef call, LLVMBasicBlockRef pad)
{
    changeToInvokeAndSplitBasicBlock(unwrap<CallInst>(call), unwrap(pad));
}

const char *llvm_location_symbol(LLVMMetadataRef location)
{
    const DISubprogram *function = unwrap<DILocation>(location)->getScope()->getSubprogram();
    StringRef name = function->getLinkageName().empty() ? function->getName() : function->getLinkageName();
    return name.empty() ? "" : name.data(); /* the strings of metadata end in a NUL */
}

void llvm_record_symbol(LLVMValueRef function)
{
    auto *named = unwrap<Function>(function);
    DISubprogram *description = named->getSubprogram();
    if (description && description->getLinkageName().empty() && description->getName() != named->getName())
        description->replaceLinkageName(MDString::get(named->getContext(), named->getName()));
}
