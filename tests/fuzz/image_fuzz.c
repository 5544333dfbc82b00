/* A loaded image: its notes, its dynamic symbols, and its unwind tables, with the same bytes for a stack. */
#include "fuzz.h"

#include "core/image/dynamic.h"
#include "core/unwind/step.h"

struct image_target {
    struct unwind_target target;
    const struct image *image;
};

static enum code_kind find_in_only_image(struct unwind_target *target, uint64_t address, struct frame_entry *entry)
{
    return unwind_find_in_image(((struct image_target *)target)->image, address, entry);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buffer_memory memory = buffer_memory_over(data, size, 0);
    struct image image;
    if (!image_from_header(&image, &memory.memory, 0, 0))
        return 0;
    image_build_id(&image);
    struct dynamic dynamic;
    struct dynamic_symbol symbol = {0};
    if (dynamic_open(&image, &dynamic)) {
        dynamic_may_export(&dynamic, (uint32_t)size * 0x9e3779b9);
        dynamic_find_export(&dynamic, "call_back", dynamic_hash("call_back"), "seed.so", &symbol);
        dynamic_find_export(&dynamic, "call_back", dynamic_hash("call_back"), NULL, &symbol);
        for (struct dynamic_import import; dynamic_next_import(&dynamic, cpu_for_machine(EM_X86_64), &import);)
            dynamic_version(&dynamic, import.symbol.index + dynamic_hash(dynamic_import_name(&dynamic, &import)) % 2);
    }

    const unsigned machines[] = {EM_X86_64, EM_AARCH64, EM_RISCV};
    for (uint64_t i = 0; i < 24; i++) {
        struct unwind_frame frame = {.registers = {.pc = symbol.entry.st_value + i, .known = UINT32_MAX},
                                     .interrupted = i % 2};
        struct image_target only = {
            {cpu_for_machine(machines[i % 3]), &memory.memory, &memory.memory, find_in_only_image}, &image};
        for (int depth = 0; depth < 8; depth++)
            unwind_to_caller(&only.target, &frame);
    }
    return 0;
}
