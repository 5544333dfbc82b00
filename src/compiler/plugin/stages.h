/* What the plugin does at each end of the optimiser. Its settings are in the environment. */
#pragma once

#include <llvm-c/Types.h>

#ifdef __cplusplus
extern "C" {
#endif

void stage_before_optimising(LLVMModuleRef module);
void stage_after_optimising(LLVMModuleRef module);

#ifdef __cplusplus
}
#endif
