#include "compiler/pass/attributes.h"

#include <string.h>

static unsigned kind_of(const char *name)
{
    return LLVMGetEnumAttributeKindForName(name, strlen(name));
}

bool attribute_is_set(LLVMValueRef holder, LLVMAttributeIndex index, const char *name)
{
    unsigned kind = kind_of(name);
    return kind &&
           (LLVMIsAFunction(holder) ? LLVMGetEnumAttributeAtIndex : LLVMGetCallSiteEnumAttribute)(holder, index, kind);
}

void attribute_set(LLVMValueRef holder, LLVMAttributeIndex index, const char *name, uint64_t value)
{
    LLVMAttributeRef attribute = LLVMCreateEnumAttribute(LLVMGetTypeContext(LLVMTypeOf(holder)), kind_of(name), value);
    (LLVMIsAFunction(holder) ? LLVMAddAttributeAtIndex : LLVMAddCallSiteAttribute)(holder, index, attribute);
}

void attribute_clear(LLVMValueRef holder, const char *name)
{
    if (attribute_is_set(holder, WHOLE_FUNCTION, name))
        (LLVMIsAFunction(holder) ? LLVMRemoveEnumAttributeAtIndex
                                 : LLVMRemoveCallSiteEnumAttribute)(holder, WHOLE_FUNCTION, kind_of(name));
}

const char *attribute_text(LLVMValueRef holder, LLVMAttributeIndex index, const char *name)
{
    LLVMAttributeRef attribute =
        (LLVMIsAFunction(holder) ? LLVMGetStringAttributeAtIndex
                                 : LLVMGetCallSiteStringAttribute)(holder, index, name, (unsigned)strlen(name));
    unsigned length = 0;
    const char *text = attribute ? LLVMGetStringAttributeValue(attribute, &length) : NULL;
    return attribute && !length ? "" : text; /* LLVM ends it with a NUL */
}

void attribute_set_text(LLVMValueRef holder, LLVMAttributeIndex index, const char *name, const char *text)
{
    LLVMAttributeRef attribute = LLVMCreateStringAttribute(LLVMGetTypeContext(LLVMTypeOf(holder)), name,
                                                           (unsigned)strlen(name), text, (unsigned)strlen(text));
    (LLVMIsAFunction(holder) ? LLVMAddAttributeAtIndex : LLVMAddCallSiteAttribute)(holder, index, attribute);
}
