/* The MachineFunction pass, and its way into a stock compiler. */
#include "compiler/bridge/machine.h"

#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/CodeGen/MachineInstrBuilder.h>
#include <llvm/CodeGen/Passes.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetPassConfig.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Module.h>
#include <llvm/InitializePasses.h>
#include <llvm/MC/MCDwarf.h>
#include <llvm/PassInfo.h>
#include <llvm/PassRegistry.h>

#if __has_include(<llvm/Target/RegisterTargetPassConfigCallback.h>)
#include <llvm/Target/RegisterTargetPassConfigCallback.h>
#define TAKES_OVER_FENTRY 0
#else
#define TAKES_OVER_FENTRY 1
#endif

using namespace llvm;

namespace
{

machine_operand register_operand(const TargetRegisterInfo &registers, MCRegister which)
{
    /* AArch64's zero register shares the stack pointer's number. */
    int number = which && !registers.isConstantPhysReg(which) ? registers.getDwarfRegNum(which, true) : -1;
    return {number >= 0 && number < MACHINE_REGISTERS ? machine_operand::OPERAND_REGISTER
                                                      : machine_operand::OPERAND_OTHER,
            number};
}

void describe_cfi(const MCCFIInstruction &cfi, machine_instruction &shown)
{
    auto operation = cfi.getOperation();
    shown.kind = operation == MCCFIInstruction::OpDefCfa           ? MACHINE_CFA
                 : operation == MCCFIInstruction::OpDefCfaRegister ? MACHINE_CFA_REGISTER
                 : operation == MCCFIInstruction::OpDefCfaOffset   ? MACHINE_CFA_OFFSET
                 : operation == MCCFIInstruction::OpOffset         ? MACHINE_SAVED_AT
                                                                   : MACHINE_NOTE;
    if (shown.kind != MACHINE_NOTE && shown.kind != MACHINE_CFA_OFFSET)
        shown.operands[0] = {machine_operand::OPERAND_REGISTER, cfi.getRegister()};
    if (shown.kind != MACHINE_NOTE && shown.kind != MACHINE_CFA_REGISTER)
        shown.operands[1] = {machine_operand::OPERAND_IMMEDIATE, cfi.getOffset()};
}

void describe_operands(const MachineInstr &instruction, const TargetRegisterInfo &registers, machine_instruction &shown)
{
    for (unsigned i = 0; i < instruction.getNumOperands(); i++) {
        const MachineOperand &operand = instruction.getOperand(i);
        if (i < MACHINE_OPERANDS && operand.isImm())
            shown.operands[i] = {machine_operand::OPERAND_IMMEDIATE, operand.getImm()};
        if (!operand.isReg() || !operand.getReg())
            continue;
        if (i < MACHINE_OPERANDS)
            shown.operands[i] = register_operand(registers, operand.getReg());
        if (!operand.isDef())
            continue;
        for (MCRegister part : registers.subregs_inclusive(operand.getReg()))
            if (auto written = register_operand(registers, part); written.kind == machine_operand::OPERAND_REGISTER)
                shown.written |= 1U << written.value;
    }
}

machine_instruction describe(MachineInstr &instruction)
{
    const MachineFunction &function = *instruction.getMF();
    machine_instruction shown = {};
    shown.handle = &instruction;
    shown.opcode = instruction.getOpcode();
    shown.name = function.getSubtarget().getInstrInfo()->getName(shown.opcode).data();
    shown.kind = instruction.isMetaInstruction() || instruction.isBundle() ? MACHINE_NOTE : MACHINE_CODE;
    shown.is_call = instruction.isCall();
    shown.is_terminator = instruction.isTerminator();
    shown.is_bundled_with_previous = instruction.isBundledWithPred() && !instruction.getPrevNode()->isBundle();
    shown.location = wrap(instruction.getDebugLoc().get());
    if (instruction.isCFIInstruction())
        describe_cfi(function.getFrameInstructions()[instruction.getOperand(0).getCFIIndex()], shown);
    else if (shown.kind == MACHINE_CODE)
        describe_operands(instruction, *function.getSubtarget().getRegisterInfo(), shown);
    return shown;
}

void show(MachineFunction &function, const machine_pass &pass, void *state)
{
    DenseMap<const MachineBasicBlock *, size_t> indexes;
    size_t instruction_count = 0;
    size_t edge_count = 0;
    for (const MachineBasicBlock &block : function) {
        indexes.insert({&block, indexes.size()});
        instruction_count += block.size();
        edge_count += block.succ_size() + block.pred_size();
    }
    std::vector<machine_block> blocks;
    std::vector<machine_instruction> instructions;
    std::vector<size_t> edges;
    instructions.reserve(instruction_count); /* the blocks point into these two */
    edges.reserve(edge_count);
    for (MachineBasicBlock &block : function) {
        const machine_instruction *first = instructions.data() + instructions.size();
        const size_t *successors = edges.data() + edges.size();
        for (MachineInstr &instruction : block.instrs())
            instructions.push_back(describe(instruction));
        for (const MachineBasicBlock *next : concat<MachineBasicBlock *const>(block.successors(), block.predecessors()))
            edges.push_back(indexes[next]);
        blocks.push_back({&block, first, instructions.data() + instructions.size(), successors,
                          successors + block.succ_size(), block.succ_size(), block.pred_size()});
    }
    machine_function shown = {
        &function,           wrap(&function.getFunction()), blocks.data(), blocks.size(), instructions.data(),
        instructions.size(), function.needsFrameMoves()};
    pass.run(state, &shown);
}

const machine_pass *installed;

class Inserter : public MachineFunctionPass
{
    void *state = nullptr;
    enum Verdict : char {
        UNASKED,
        WANTED,
        UNWANTED
    };
    std::vector<Verdict> verdicts;

    bool is_wanted(const MachineFunction &function)
    {
        const TargetInstrInfo &opcodes = *function.getSubtarget().getInstrInfo();
        verdicts.resize(opcodes.getNumOpcodes());
        for (const MachineBasicBlock &block : function) {
            for (const MachineInstr &instruction : block.instrs()) {
                Verdict &verdict = verdicts[instruction.getOpcode()];
                if (verdict == UNASKED)
                    verdict =
                        installed->wants(state, opcodes.getName(instruction.getOpcode()).data()) ? WANTED : UNWANTED;
                if (verdict == WANTED)
                    return true;
            }
        }
        return false;
    }

  public:
    static inline char ID;

    Inserter() : MachineFunctionPass(ID)
    {
    }

    StringRef getPassName() const override
    {
        return "grapnel: insert calls";
    }

    bool doInitialization(Module &module) override
    {
        state = installed->begin(wrap(&module));
        return MachineFunctionPass::doInitialization(module);
    }

    bool runOnMachineFunction(MachineFunction &function) override
    {
        if (state && installed->takes(state, wrap(&function.getFunction())) && is_wanted(function))
            show(function, *installed, state);
        /* The whole job of the pass that this one replaces. */
        if (TAKES_OVER_FENTRY && function.getFunction().getFnAttribute("fentry-call").getValueAsString() == "true")
            BuildMI(function.front(), function.front().begin(), DebugLoc(),
                    function.getSubtarget().getInstrInfo()->get(TargetOpcode::FENTRY_CALL));
        return true;
    }

    bool doFinalization(Module & /*module*/) override
    {
        if (state)
            installed->end(std::exchange(state, nullptr));
        return false;
    }
};

} // namespace

void machine_pass_install(const machine_pass *pass)
{
    if (std::exchange(installed, pass))
        return;
#if TAKES_OVER_FENTRY
    /* A plugin cannot add a machine pass here, but it can supply the constructor of one that always runs. */
    PassRegistry &registry = *PassRegistry::getPassRegistry();
    initializeFEntryInserterPass(registry);
    const_cast<PassInfo *>(registry.getPassInfo(&FEntryInserterID))->setNormalCtor([]() -> Pass * {
        return new Inserter;
    });
#else
    static RegisterPass<Inserter> registered("grapnel-machine", "grapnel: insert calls");
    static RegisterTargetPassConfigCallback callback([](TargetMachine &, PassManagerBase &, TargetPassConfig *config) {
        config->insertPass(&FEntryInserterID, &Inserter::ID);
    });
#endif
}
