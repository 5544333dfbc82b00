#include "core/arch/loader.h"

#include <sys/mman.h>

uintptr_t loader_resolve_ifunc(uintptr_t resolver)
{
    return ((uintptr_t(*)(void))resolver)();
}

int loader_code_protection(struct cursor properties)
{
    (void)properties;
    return PROT_EXEC;
}
