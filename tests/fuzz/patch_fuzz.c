/* Machine code: the decoder against Zydis, and a patch that must change only the instructions that it displaces. */
#include "../unit/zydis_oracle.h"
#include "fuzz.h"

#include "core/arch/patch.h"
#include "core/arch/references.h"

#include <stdlib.h>

static struct cursor nothing_displaced(uintptr_t site)
{
    return cursor_over(NULL, 0, site);
}

static struct cursor code;

static bool is_jumped_into(uint64_t address, uint64_t size)
{
    struct reference_search search = {.code = code, .low = address, .size = size};
    return code_next_far_reference(&search, &(struct code_reference){0});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    code = cursor_over(data, size, 0x7f0000000000 + size % 64);
    if (size == 0)
        return 0;
    if (check_against_zydis(code) < 0)
        abort();

    struct patch_function function = {.code = code,
                                      .size = size - size / 4,
                                      .nearby = code,
                                      .is_jumped_into = is_jumped_into,
                                      .displaced_from = nothing_displaced};
    struct patch_plan plans[PATCH_MAX_PLANS];
    const char *why_not = NULL;
    for (size_t count = patch_plan(&function, plans, &why_not), i = 0; i < count; i++) {
        struct patch_code patch;
        uintptr_t stub = plans[i].stub_low + (plans[i].stub_high - plans[i].stub_low) / 2;
        if (patch_encode(&plans[i], stub, stub + 4096, &patch) &&
            (patch.entry.address != plans[i].displaced.address || patch.entry.size > plans[i].displaced.left))
            abort();
    }
    return 0;
}
