/* Finds the code that V8 generated when it was built. Its collector reads the return addresses there, as it does in
 * the code that it generates later. A stripped file has no names for it, but it is a long stretch with no unwind rules.
 */
#include "outside/analysis/trace/plan.h"

#include "core/unwind/eh_frame.h"
#include "outside/analysis/trace/special_functions.h"

enum {
    STEP = 32 << 10, /* the stretch is over a megabyte long */
    LEAST_STEPS = 4
};

static bool has_rules(const struct image *image, uint64_t address)
{
    struct frame_entry entry;
    return eh_frame_find(image, address, &entry);
}

static void add_stretch(struct planning *planning, const Elf64_Phdr *segment, uint64_t start, uint64_t end)
{
    const struct image *image = &planning->linked.laid_out.image;
    while (start > segment->p_vaddr && !has_rules(image, start - 1))
        start--;
    while (end < segment->p_vaddr + segment->p_filesz && !has_rules(image, end))
        end++;
    planning_add_patch(planning,
                       (struct trace_patch){.offset = (uint32_t)start, .other = (uint32_t)end, .kind = PATCH_MANAGED});
}

static void search_segment(struct planning *planning, const Elf64_Phdr *segment)
{
    const struct image *image = &planning->linked.laid_out.image;
    uint64_t end = segment->p_vaddr + image_bytes_from(image, segment->p_vaddr).left;
    for (uint64_t at = segment->p_vaddr; at < end; at += STEP) {
        uint64_t start = at;
        while (at < end && !has_rules(image, at))
            at += STEP;
        if (at - start >= (uint64_t)LEAST_STEPS * STEP)
            add_stretch(planning, segment, start, at - STEP);
    }
}

void plan_managed(struct planning *planning)
{
    const struct image *image = &planning->linked.laid_out.image;
    if (!planning->has_v8 && !special_exports_v8(&planning->linked))
        return;
    for (const Elf64_Phdr *segment = image->segments; segment < image->segments + image->segment_count; segment++)
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
            search_segment(planning, segment);
}
