/* The input is a function, and also its module's tables: all that is worked out from code besides a patch. */
#include "fuzz.h"

#include "core/arch/clobbers.h"
#include "core/arch/host.h"
#include "core/arch/patch.h"
#include "core/arch/references.h"
#include "core/arch/x86_64/decode.h"
#include "core/unwind/prologue.h"

#include <stdlib.h>

static struct cursor code;

static struct cursor from(uint64_t address)
{
    struct cursor rest = code;
    cursor_take(&rest, address - code.address);
    return rest;
}

static struct cursor code_at(const struct code_source *source, uint64_t address)
{
    (void)source;
    return from(address);
}

static struct cursor bytes_from(struct patch_module *module, uint64_t address)
{
    (void)module;
    return from(address);
}

static bool points_to(struct patch_module *module, uint64_t address)
{
    (void)module;
    return address % 8 == 0;
}

static bool never_returns(const struct surroundings *surroundings, uint64_t address, bool is_slot)
{
    (void)surroundings;
    return address % 2 == is_slot;
}

static void follow_references(void)
{
    const struct surroundings surroundings = {&(struct patch_module){bytes_from, points_to}, never_returns};
    struct reference_search search = {.code = code, .low = code.address, .size = 1 << 16};
    struct code_reference reference;
    while (code_next_far_reference(&search, &reference))
        if (code_confirms_reference(code, &reference) && reference.kind == REFERENCE_LOAD)
            code_uses_of_load(code, &reference, &surroundings);
    for (struct cursor rest = code; code_next_near_reference(&rest, &reference);)
        continue;
}

/* The decoder reaches the same place, and meets nothing on the way that the skim had to stop at. */
static void check_skim(uint64_t end, uint64_t low, uint64_t size)
{
    struct x86_instruction instruction;
    struct cursor skimmed = code;
    do {
        struct cursor rest = skimmed;
        x86_skim(&skimmed, end, low, size);
        while (rest.address < skimmed.address)
            if (!x86_decode(&rest, &instruction) || rest.address > end || x86_is_indirect_jump(&instruction) ||
                (x86_is_branch(&instruction) && instruction.target - low < size))
                abort();
        if (rest.address != skimmed.address)
            abort();
    } while (x86_decode(&skimmed, &instruction));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    code = cursor_over(data, size, 0x10000);
    check_skim(UINT64_MAX, code.address, 32);
    check_skim(code.address + size / 2, 0, 0);
    follow_references();
    code_never_returns(code);
    code_uses_wide_vectors(code);
    clobbers_of(&(struct code_source){code_at, code_at}, code.address, size);

    struct buffer_memory memory = buffer_memory_over(data, size, code.address);
    const struct frame_entry entry = {.start = code.address, .end = code.address + size};
    prologue_frame_size(&HOST_CPU, &memory.memory, &entry, entry.end, &(uint64_t){0});
    return 0;
}
