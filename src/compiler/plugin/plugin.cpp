/* Registers the stages with clang and opt, for which LLVM has no C API. */
#include "compiler/plugin/stages.h"

#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#if __has_include(<llvm/Plugins/PassPlugin.h>)
#include <llvm/Plugins/PassPlugin.h>
#else
#include <llvm/Passes/PassPlugin.h>
#endif

using namespace llvm;

namespace
{

template <void (*stage)(LLVMModuleRef)> struct GrapnelPass : PassInfoMixin<GrapnelPass<stage>> {
    PreservedAnalyses run(Module &module, ModuleAnalysisManager & /*analyses*/)
    {
        stage(wrap(&module));
        return PreservedAnalyses::none();
    }

    /* Also at -O0. */
    static bool isRequired()
    {
        return true;
    }
};

void register_stages(PassBuilder &builder)
{
    using Early = GrapnelPass<stage_before_optimising>;
    using Late = GrapnelPass<stage_after_optimising>;
    builder.registerPipelineStartEPCallback([](ModulePassManager &passes, auto...) { passes.addPass(Early()); });
    builder.registerOptimizerLastEPCallback([](ModulePassManager &passes, auto...) { passes.addPass(Late()); });
    builder.registerPipelineParsingCallback(
        [](StringRef name, ModulePassManager &passes, ArrayRef<PassBuilder::PipelineElement>) {
            if (name != "grapnel")
                return false;
            passes.addPass(Early());
            passes.addPass(Late());
            return true;
        });
}

} // namespace

extern "C" __attribute__((visibility("default"))) PassPluginLibraryInfo llvmGetPassPluginInfo()
{
    PassPluginLibraryInfo info = {};
    info.APIVersion = LLVM_PLUGIN_API_VERSION;
    info.PluginName = "grapnel";
    info.PluginVersion = GRAPNEL_VERSION;
    info.RegisterPassBuilderCallbacks = register_stages;
    return info;
}
