/* The types of callees that a module does not declare: those of the --with file, and libc's variadic functions. They
 * travel as text, a line for each: the name, the result and the parameters, with a tab after each. */
#pragma once

#include "compiler/pass/site.h"

/* On stdout, for the command to hand to each compilation. */
void prototype_print(LLVMValueRef function);
/* Declares the site's callee; `*callee` is NULL if no prototype is known. `types` are those of the site's arguments. */
enum grapnel_status prototype_declare(struct job *job, const struct site *site, LLVMTypeRef *types,
                                      LLVMValueRef *callee);
/* Makes a link fail if another of its objects has pledged other types for this callee. */
void prototype_pledge(struct job *job, LLVMValueRef function);
