/* Where a function is entered, and where it is left. */
#pragma once

#include "compiler/pass/job.h"
#include "outside/support/vector.h"

struct instructions {
    VECTOR(LLVMValueRef) list;
};

void instructions_free(struct instructions *instructions);

/* The first instruction from `point` on that is no alloca. A call among those, once inlined, would make the later ones
 * dynamic. */
LLVMValueRef past_allocas(LLVMValueRef point);
LLVMValueRef entry_point(LLVMValueRef function);

/* Every ret and resume, after making sure that each exception leaves by a resume. */
void exits_gather(struct job *job, LLVMValueRef function, struct instructions *exits);
/* Where to insert so as to run before `instruction`. */
LLVMValueRef point_before(LLVMValueRef instruction);
