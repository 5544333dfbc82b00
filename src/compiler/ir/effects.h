/* A function that got a call is no longer pure, whatever its source said or the optimiser found. */
#pragma once

#include "compiler/bridge/ir.h"

/* Of the function, and of the calls to it. */
void effects_forget(LLVMValueRef function);
