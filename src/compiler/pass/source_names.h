/* Undoes the renaming that clang and glibc's headers do, so that a rule sees the name that the source wrote. */
#pragma once

#include "compiler/pass/job.h"

/* `symbol` itself if it was not renamed. */
const char *source_name(struct job *job, const char *symbol);
/* The place in a call of `symbol` of what the source wrote as argument `number`: _FORTIFY_SOURCE adds some. */
unsigned source_argument_place(const char *symbol, unsigned number);
/* Whether it is a header's stand-in for a library function, which passes the call on. */
bool is_library_wrapper(LLVMValueRef function);
