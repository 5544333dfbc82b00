#include "inside/hook/function_code.h"

#include "core/arch/references.h"
#include "core/image/own_module.h"
#include "core/unwind/eh_frame.h"
#include "inside/hook/code_writer.h"

enum {
    FUNCTION_ALIGNMENT = 16
};

static void describe_previous(const struct image *image, struct patch_function *function)
{
    uintptr_t address = function->code.address;
    struct frame_entry entry;
    for (uintptr_t gap = 1; gap <= FUNCTION_ALIGNMENT; gap++) {
        if (!eh_frame_find(image, address - gap, &entry))
            continue;
        if (entry.end <= address) {
            struct cursor rest = image_bytes_from(image, entry.start);
            function->previous = cursor_split(&rest, address - entry.start);
            function->previous_size = entry.end - entry.start;
        }
        return;
    }
}

static void describe_others(const struct image *image, const Elf64_Phdr *segment, struct patch_function *function)
{
    function->others = image_bytes_from(image, image->bias + segment->p_vaddr);
    struct frame_entry entry;
    for (uintptr_t back = NEAR_REFERENCE_REACH; back > 0 && !function->nearby.left; back--) {
        if (eh_frame_find(image, function->code.address - back, &entry)) {
            struct cursor rest = image_bytes_from(image, entry.start);
            function->nearby = cursor_split(&rest, function->code.address - entry.start);
        }
    }
}

const char *function_code_describe(struct hook_target target, struct patch_function *function, int *protection)
{
    struct own_module module;
    struct image image;
    const Elf64_Phdr *segment = NULL;
    if (own_module_find(target.address, &module) && own_module_image(&module, &image))
        segment = image_segment_at(&image, target.address);
    if (!segment || !(segment->p_flags & PF_X) || !(segment->p_flags & PF_R))
        return "it is not in the code of a loaded module";
    if (own_module_is_vdso(&module))
        return "its code is in the kernel's vDSO, which cannot be patched\nhook its imports: drop GRAPNEL_HOOK_ENTRY";
    *protection = segment_protection(segment);

    *function = (struct patch_function){.code = image_bytes_from(&image, target.address), .size = target.size};
    struct frame_entry entry;
    if (!function->size && eh_frame_find(&image, target.address, &entry) && entry.start == target.address)
        function->size = entry.end - entry.start;
    if (!function->size || function->size > function->code.left)
        return "no symbol or unwind table shows a function that starts there";
    describe_previous(&image, function);
    if (!(target.knowledge & HOOK_OF_COMPILED_CODE))
        describe_others(&image, segment, function);
    return NULL;
}
