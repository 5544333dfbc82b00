/* Changes machine code, and asks about the target. */
#include "compiler/bridge/machine.h"

#include <llvm/CodeGen/LivePhysRegs.h>
#include <llvm/CodeGen/MachineInstrBuilder.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetLowering.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/MC/TargetRegistry.h>

using namespace llvm;

namespace
{

bool branches_to(const MachineBasicBlock &block, const MachineBasicBlock *target)
{
    return any_of(block.terminators(), [&](const MachineInstr &branch) {
        return any_of(branch.operands(),
                      [&](const auto &operand) { return operand.isMBB() && operand.getMBB() == target; });
    });
}

/* Only branches may follow a branch in its block, so the second of two gets a block of its own. */
void start_block_at(MachineInstr &branch)
{
    MachineBasicBlock &head = *branch.getParent();
    MachineFunction &function = *head.getParent();
    MachineBasicBlock *tail = function.CreateMachineBasicBlock(head.getBasicBlock());
    function.insert(std::next(head.getIterator()), tail);
    tail->splice(tail->end(), &head, branch.getIterator(), head.end());
    for (MachineBasicBlock *next : SmallVector<MachineBasicBlock *, 4>(head.successors())) {
        bool is_kept = next->isEHPad() || branches_to(head, next);
        bool falls_into = !tail->back().isBarrier() && tail->isLayoutSuccessor(next);
        if (!is_kept || falls_into || branches_to(*tail, next))
            tail->addSuccessor(next);
        if (!is_kept)
            head.removeSuccessor(next);
    }
    head.addSuccessor(tail);
    LivePhysRegs live;
    computeAndAddLiveIns(live, *tail);
}

} // namespace

void machine_insert(const machine_block *block, const machine_instruction *next, LLVMMetadataRef location,
                    const char *assembly)
{
    auto *holder = static_cast<MachineBasicBlock *>(block->handle);
    MachineBasicBlock::iterator point = holder->end();
    if (next != block->end) {
        MachineInstr &instruction = *getBundleStart(static_cast<MachineInstr *>(next->handle)->getIterator());
        if (instruction.isTerminator() && &*instruction.getParent()->getFirstTerminator() != &instruction)
            start_block_at(instruction);
        holder = instruction.getParent();
        point = instruction.getIterator();
    }
    MachineFunction &function = *holder->getParent();
    const TargetSubtargetInfo &target = function.getSubtarget();
    /* The registers keep later passes from moving a stack adjustment across it, and from outlining it. */
    BuildMI(*holder, point, DebugLoc(cast_or_null<DILocation>(unwrap(location))),
            target.getInstrInfo()->get(TargetOpcode::INLINEASM))
        .addExternalSymbol(function.createExternalSymbolName(assembly))
        .addImm(InlineAsm::Extra_HasSideEffects | InlineAsm::Extra_MayLoad | InlineAsm::Extra_MayStore)
        .addReg(target.getTargetLowering()->getStackPointerRegisterToSaveRestore(), RegState::Implicit)
        .addReg(target.getRegisterInfo()->getRARegister(), RegState::Implicit | RegState::Undef);
    function.setHasInlineAsm(true);
}

bool machine_has_feature(const machine_function *function, const char *feature)
{
    return static_cast<MachineFunction *>(function->handle)->getSubtarget().checkFeatures(feature);
}

bool machine_find_opcode(const char *triple, bool (*visit)(const char *name, void *context), void *context)
{
    std::string problem;
    Triple parsed(triple);
    const Target *target = TargetRegistry::lookupTarget("", parsed, problem);
    std::unique_ptr<MCInstrInfo> opcodes(target ? target->createMCInstrInfo() : nullptr);
    for (unsigned i = 0; opcodes && i < opcodes->getNumOpcodes(); i++) {
        StringRef name = opcodes->getName(i);
        bool is_gone_by_then = isPreISelGenericOpcode(i);
        if (!is_gone_by_then && visit(name.data(), context))
            return true;
    }
    return false;
}
