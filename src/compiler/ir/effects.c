#include "compiler/ir/effects.h"

#include "compiler/pass/attributes.h"
#include "compiler/pass/job.h"
#include "core/base/macros.h"

static void clear_promises(LLVMValueRef holder)
{
    static const char *const promises[] = {"memory",
                                           "readnone",
                                           "readonly",
                                           "writeonly",
                                           "argmemonly",
                                           "inaccessiblememonly",
                                           "inaccessiblemem_or_argmemonly",
                                           "speculatable",
                                           "nosync",
                                           "nofree",
                                           "willreturn"};
    for (size_t i = 0; i < LENGTH_OF(promises); i++)
        attribute_clear(holder, promises[i]);
}

void effects_forget(LLVMValueRef function)
{
    clear_promises(function);
    FOR_EACH_USE (use, function) {
        LLVMValueRef user = LLVMGetUser(use);
        if (as_call(user) && LLVMGetCalledValue(user) == function)
            clear_promises(user);
    }
}
