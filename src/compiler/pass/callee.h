/* The function that a rule calls: its type must agree with the rule, and it is never instrumented. */
#pragma once

#include "compiler/pass/site.h"

/* Checks what is known without a site, so that a rule that matches nothing here is still held to the definition. */
enum grapnel_status callee_check(struct job *job, const struct rule *rule);
/* Declares it unless the module does. `types` are those of the site's arguments. */
enum grapnel_status callee_find(struct job *job, const struct site *site, LLVMTypeRef *types, LLVMValueRef *callee);
/* The callee if its true type is known, or else NULL; it is not checked. */
enum grapnel_status callee_find_typed(struct job *job, const struct site *site, LLVMTypeRef *types,
                                      LLVMValueRef *callee);

/* Marks the resolvers of ifuncs, which run before libc is ready; the callees; and the helpers that only they call,
 * before inlining can mix them with the rest. */
void callees_spare(struct job *job);
void function_spare(LLVMValueRef function);
/* Whether it has a body that may be changed. */
bool function_takes_calls(LLVMValueRef function);

/* For the file of --with. */
enum grapnel_status callees_isolate(struct job *job);
