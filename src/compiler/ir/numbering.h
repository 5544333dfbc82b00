/* Which parameter of a function, or operand of a call, is the source's $argN. The ABI spreads some arguments over two
 * and drops empty ones, and the optimiser drops unused ones. */
#pragma once

#include "compiler/pass/job.h"

/* For --late: labels the arguments while clang's own code still shows what they are. */
void numbering_record(struct job *job);
/* `*place` may be past the last. Gives NULL, or the reason and the next step if it cannot be told. */
const char *numbering_find(struct job *job, LLVMValueRef holder, unsigned number, unsigned *place);
unsigned numbering_count(LLVMValueRef holder);
LLVMValueRef numbering_value(LLVMValueRef holder, unsigned place);
bool has_result_pointer(LLVMValueRef holder);
