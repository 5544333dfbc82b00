/* Reads members and lists of the kernel's structures. */
#include "core/base/error.h"
#include "core/base/macros.h"
#include "outside/target/kernel/state.h"

enum {
    MAX_LIST_ENTRIES = 1 << 22 /* as many as there can be pids */
};

static void read_layouts(struct kernel *kernel)
{
    uint64_t start = kernel_address_of(kernel, "__start_BTF");
    uint64_t size = kernel_address_of(kernel, "__stop_BTF") - start;
    const void *btf = start && size ? kernel->space.memory.view(&kernel->space.memory, start, size) : NULL;
    kernel->layouts = (struct layouts){0};
    kernel->no_layouts.status = GRAPNEL_OK;
    if (btf)
        layouts_read(btf, size, &kernel->layouts, &kernel->no_layouts);
    else if (start && size)
        (void)FAIL(&kernel->no_layouts, GRAPNEL_BAD_FORMAT, "the kernel's BTF cannot be read");
    else
        (void)FAIL(&kernel->no_layouts, GRAPNEL_UNSUPPORTED, "this kernel has no BTF\n",
                   "build it with CONFIG_DEBUG_INFO_BTF");
}

enum grapnel_status kernel_require_members(struct kernel *kernel, enum member first, enum member last,
                                           struct grapnel_error *error)
{
    if (!kernel->has_tried_layouts)
        read_layouts(kernel);
    kernel->has_tried_layouts = true;
    if (kernel->no_layouts.status != GRAPNEL_OK)
        return FAIL(error, kernel->no_layouts.status, kernel->no_layouts.message);
    return layouts_require(&kernel->layouts, first, last, error);
}

uint64_t kernel_member_address(const struct kernel *kernel, uint64_t structure, enum member member)
{
    return structure + kernel->layouts.members[member].offset;
}

uint64_t kernel_member(struct kernel *kernel, uint64_t structure, enum member member)
{
    size_t size = LESSER(kernel->layouts.members[member].size, sizeof(uint64_t));
    return size ? number_at(&kernel->space.memory, kernel_member_address(kernel, structure, member), size) : 0;
}

const char *kernel_member_text(struct kernel *kernel, uint64_t structure, enum member member, struct arena *arena)
{
    size_t size = LESSER(kernel->layouts.members[member].size, (size_t)MAX_KERNEL_SYMBOL);
    struct memory *memory = &kernel->space.memory;
    const char *text = memory->view(memory, kernel_member_address(kernel, structure, member), size);
    return text ? arena_string(arena, text, size) : NULL;
}

uint64_t kernel_list_next(struct kernel *kernel, struct kernel_list *list, struct table *seen)
{
    list->at = pointer_at(&kernel->space.memory, list->at);
    if (list->at == list->head)
        return 0;
    if (is_kernel_address(list->at) && seen->count < MAX_LIST_ENTRIES && !table_find(seen, list->at) &&
        table_add(seen, list->at, seen))
        return list->at - kernel->layouts.members[list->link].offset;
    KERNEL_FALL_SHORT(kernel, "some %s are missing: the kernel's list of them is broken or unreadable", list->what);
    return 0;
}
