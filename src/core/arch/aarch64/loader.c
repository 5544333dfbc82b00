#include "core/arch/loader.h"

#include "core/base/macros.h"

#include <elf.h>
#include <sys/auxv.h>
#include <sys/ifunc.h>
#include <sys/mman.h>

uintptr_t loader_resolve_ifunc(uintptr_t resolver)
{
    const __ifunc_arg_t features = {
        ._size = 3 * sizeof(long), ._hwcap = getauxval(AT_HWCAP), ._hwcap2 = getauxval(AT_HWCAP2)};
    return ((uintptr_t(*)(uint64_t, const __ifunc_arg_t *))resolver)(features._hwcap | _IFUNC_ARG_HWCAP, &features);
}

int loader_code_protection(struct cursor properties)
{
    while (properties.left && (getauxval(AT_HWCAP2) & HWCAP2_BTI)) {
        uint64_t type = cursor_unsigned(&properties, sizeof(uint32_t));
        uint64_t size = cursor_unsigned(&properties, sizeof(uint32_t));
        struct cursor value = cursor_split(&properties, ROUND_UP(size, sizeof size));
        if (type == GNU_PROPERTY_AARCH64_FEATURE_1_AND && (cursor_byte(&value) & GNU_PROPERTY_AARCH64_FEATURE_1_BTI))
            return PROT_EXEC | PROT_BTI;
    }
    return PROT_EXEC;
}
