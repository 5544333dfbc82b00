#include "inside/hook/function_code.h"

#include "core/arch/references.h"
#include "core/base/macros.h"
#include "core/base/system.h"
#include "core/image/own_module.h"
#include "core/unwind/eh_frame.h"
#include "inside/hook/code_writer.h"
#include "inside/hook/lead_index.h"

enum {
    FUNCTION_ALIGNMENT = 16,
    LONGEST_TABLE = 64 << 10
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

static bool is_jumped_into(uint64_t address, uint64_t size)
{
    struct image image;
    return !own_image_at(address, &image) || branch_leads_to(&image, address, size, false);
}

static void describe_others(const struct image *image, struct patch_function *function)
{
    function->is_jumped_into = is_jumped_into;
    struct frame_entry entry;
    for (uintptr_t back = NEAR_REFERENCE_REACH; back > 0 && !function->nearby.left; back--) {
        if (eh_frame_find(image, function->code.address - back, &entry)) {
            struct cursor rest = image_bytes_from(image, entry.start);
            function->nearby = cursor_split(&rest, function->code.address - entry.start);
        }
    }
}

static struct cursor bytes_from(struct patch_module *module, uint64_t address)
{
    (void)module;
    struct image image;
    return own_image_at(address, &image) ? system_readable_part(image_bytes_from(&image, address), LONGEST_TABLE)
                                         : cursor_over(NULL, 0, address);
}

static bool points_to(struct patch_module *module, uint64_t address)
{
    (void)module;
    struct image image;
    return !own_image_at(address, &image) || pointer_leads_to(&image, address);
}

static struct patch_module loaded_module = {bytes_from, points_to};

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
    *protection = segment_protection(&image, segment);

    *function = (struct patch_function){
        .code = image_bytes_from(&image, target.address), .size = target.size, .module = &loaded_module};
    struct frame_entry entry;
    if (!function->size && eh_frame_find(&image, target.address, &entry) && entry.start == target.address)
        function->size = entry.end - entry.start;
    if (!function->size || function->size > function->code.left)
        return "no symbol or unwind table shows a function that starts there";
    describe_previous(&image, function);
    if (!(target.knowledge & HOOK_OF_COMPILED_CODE))
        describe_others(&image, function);
    return NULL;
}
