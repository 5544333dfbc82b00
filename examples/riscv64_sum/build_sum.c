/* Builds `int sum(int a, int b)` for riscv64 through LLVM's C API, instruments it, and writes sum.s. */
#include <grapnel/instrument.h>

#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>
#include <stdio.h>

#define TRIPLE "riscv64-unknown-linux-gnu"

static const char rules[] = "before inst add in sum => on_add($function, $arg0, $arg1)\n"
                            "after machine ADDW in sum => on_machine_add(42)\n";

static LLVMModuleRef build_module(LLVMContextRef context)
{
    LLVMModuleRef module = LLVMModuleCreateWithNameInContext("sum", context);
    LLVMSetTarget(module, TRIPLE);
    LLVMTypeRef integer = LLVMInt32TypeInContext(context);
    LLVMTypeRef parameters[] = {integer, integer};
    LLVMValueRef sum = LLVMAddFunction(module, "sum", LLVMFunctionType(integer, parameters, 2, 0));
    unsigned signext = LLVMGetEnumAttributeKindForName("signext", 7);
    LLVMAddAttributeAtIndex(sum, LLVMAttributeReturnIndex, LLVMCreateEnumAttribute(context, signext, 0));

    LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
    LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, sum, "entry"));
    LLVMBuildRet(builder, LLVMBuildAdd(builder, LLVMGetParam(sum, 0), LLVMGetParam(sum, 1), "total"));
    LLVMDisposeBuilder(builder);

    return module;
}

static int fail(const char *message)
{
    fprintf(stderr, "build_sum: %s\n", message);
    return 1;
}

int main(void)
{
    LLVMInitializeRISCVTargetInfo();
    LLVMInitializeRISCVTarget();
    LLVMInitializeRISCVTargetMC();
    LLVMInitializeRISCVAsmPrinter();
    LLVMInitializeRISCVAsmParser(); /* machine rules insert assembly */

    LLVMModuleRef module = build_module(LLVMContextCreate());
    struct grapnel_error error;
    if (grapnel_instrument(module, rules, &error) != GRAPNEL_OK)
        return fail(error.message);

    char *problem = NULL;
    LLVMTargetRef target = NULL;
    if (LLVMVerifyModule(module, LLVMReturnStatusAction, &problem) ||
        LLVMGetTargetFromTriple(TRIPLE, &target, &problem))
        return fail(problem);
    LLVMTargetMachineRef machine = LLVMCreateTargetMachine(target, TRIPLE, "generic-rv64", "+m,+a,+f,+d,+c",
                                                           LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelDefault);
    return LLVMTargetMachineEmitToFile(machine, module, "sum.s", LLVMAssemblyFile, &problem) ? fail(problem) : 0;
}
