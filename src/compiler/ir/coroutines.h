/* C++ coroutines, before LLVM splits each into the part that its call runs and the parts that are resumed. */
#pragma once

#include "compiler/pass/job.h"

/* Whether it only serves the splitting. A call among these would make a transfer to another coroutine use stack. */
bool coroutine_is_plumbing(LLVMValueRef instruction);
/* Whether clang made it for a co_await. It has the coroutine's name, but is no call of it. */
bool coroutine_is_helper(LLVMValueRef function);
/* Gives exceptions that leave a resumed part a `resume` of their own, since no entry came before them. */
void coroutine_part_exits(struct job *job, LLVMValueRef function);
bool coroutine_is_resumed_exit(const struct job *job, LLVMValueRef instruction);
