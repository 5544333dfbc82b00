/* Attributes of a function or a call, by name. A name that this LLVM does not know is never set. */
#pragma once

#include <llvm-c/Core.h>
#include <stdbool.h>

#define WHOLE_FUNCTION ((LLVMAttributeIndex)LLVMAttributeFunctionIndex)
#define PARAMETER(number) ((LLVMAttributeIndex)(number) + 1)

bool attribute_is_set(LLVMValueRef holder, LLVMAttributeIndex index, const char *name);
void attribute_set(LLVMValueRef holder, LLVMAttributeIndex index, const char *name, uint64_t value);
void attribute_clear(LLVMValueRef holder, const char *name);

/* Attributes of grapnel's own, which hold text. NULL if it is not set. */
const char *attribute_text(LLVMValueRef holder, LLVMAttributeIndex index, const char *name);
void attribute_set_text(LLVMValueRef holder, LLVMAttributeIndex index, const char *name, const char *text);
