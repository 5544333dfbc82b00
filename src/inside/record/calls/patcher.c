#include "inside/record/calls/patcher.h"

#include "core/arch/call_stubs.h"
#include "core/arch/host.h"
#include "core/base/system.h"
#include "inside/hook/code_writer.h"
#include "inside/hook/near_memory.h"
#include "inside/hook/storage.h"
#include "inside/record/calls/call_entry.h"
#include "inside/record/calls/returns.h"
#include "inside/record/calls/said.h"

#include <sys/mman.h>

struct module_ranges patcher_stubs;

void patcher_begin(struct patcher *patcher, const struct image *image, size_t patch_count)
{
    uintptr_t start = image->bias + image_segment(image, PT_LOAD)->p_vaddr;
    uintptr_t end = start;
    for (const Elf64_Phdr *segment = image->segments; segment < image->segments + image->segment_count; segment++)
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
            end = image->bias + segment->p_vaddr + segment->p_memsz;
    size_t size = ROUND_UP(patch_count * CALL_STUB_SIZE, SMALL_PAGE);
    /* Of code that is too large to reach them from everywhere, at least the beginning does. */
    end = LESSER(end, start + HOST_STUB_REACH - LESSER(size + HOST_STUB_REACH / 8, HOST_STUB_REACH));
    uint8_t *stubs = near_memory_map(end - LESSER(end, HOST_STUB_REACH), start + HOST_STUB_REACH - size, size,
                                     PROT_READ | PROT_EXEC);
    /* Executable from the start: once code leads to a stub, it is too late to be refused that. */
    if (stubs && pages_unseal((uintptr_t)stubs, size, PROT_READ | PROT_EXEC, NULL) != GRAPNEL_OK) {
        system_free(stubs, size);
        stubs = NULL;
    }
    *patcher = (struct patcher){.image = image, .stubs = stubs, .size = stubs ? size : 0};
    /* Those that find no room here stay for good. */
    module_ranges_add(&patcher_stubs, (uintptr_t)stubs, patcher->size, start);
    storage_populate(stubs, patcher->size);
}

static bool open_code(struct patcher *patcher, uintptr_t address, size_t size)
{
    const struct image *image = patcher->image;
    const Elf64_Phdr *segment = image_segment_at(image, address);
    if (!segment || !(segment->p_flags & PF_X) || segment != image_segment_at(image, address + size - 1) ||
        segment - image->segments >= 64)
        return false;
    uint64_t bit = UINT64_C(1) << (segment - image->segments);
    if (!(patcher->open_segments & bit) && pages_unseal(image->bias + segment->p_vaddr, segment->p_memsz,
                                                        segment_protection(image, segment), NULL) != GRAPNEL_OK)
        return false;
    patcher->open_segments |= bit;
    return true;
}

static const void *handler_for(unsigned kind)
{
    switch (kind) {
    case PATCH_SAYS_ENTER:
    case PATCH_SAYS_EXIT:
        return call_said;
    case PATCH_ENTRY_OF_VFORK:
        return call_entry_of_vfork;
    case PATCH_ENTRY_OF_SWAPCONTEXT:
        return call_entry_of_swapcontext;
    default:
        return call_entry;
    }
}

bool patcher_apply(struct patcher *patcher, const struct trace_patch *patch)
{
    uintptr_t site = patcher->image->bias + patch->offset;
    uintptr_t other = patch->other ? patcher->image->bias + patch->other : 0;
    if (patch->kind == PATCH_NAME)
        return said_add_function(site, patch->function);
    if (patch->kind == PATCH_MANAGED)
        return module_ranges_add(&managed_code, site, other - site, site);
    if (patch->kind == PATCH_MARK) {
        const Elf64_Phdr *segment = image_segment_at(patcher->image, site + sizeof(struct time_mark) - 1);
        if (segment && (segment->p_flags & PF_W))
            said_switch_on((struct time_mark *)site, patch->function);
        return segment && (segment->p_flags & PF_W);
    }
    if (patcher->used + CALL_STUB_SIZE > patcher->size || !open_code(patcher, site, patch->size) || !patch->size ||
        patch_opcode((const uint8_t *)site, patch->size) != patch->opcode)
        return false;

    uint8_t *bytes = patcher->stubs + patcher->used;
    struct call_stub stub = {(uintptr_t)bytes, bytes, patch->function, handler_for(patch->kind)};
    if (patch->kind == PATCH_SAYS_ENTER || patch->kind == PATCH_SAYS_EXIT)
        stub.function = patch->kind == PATCH_SAYS_ENTER ? CALL_SAID_ENTER : CALL_SAID_EXIT;
    struct patch_write hop = {0};
    struct patch_write write;
    struct patch_plan plan = {.displaced = cursor_over((const void *)site, patch->size, site), .hop = other};
    if (patch->kind >= PATCH_ENTRY ? !call_stub_for_entry(&stub, &plan, &hop, &write) ||
                                         (hop.size && !open_code(patcher, hop.address, hop.size))
                                   : !call_stub_for_import(&stub, site, other, &write))
        return false;
    patcher->used += CALL_STUB_SIZE;
    if (hop.size)
        patch_store(&hop);
    patch_store(&write);
    return true;
}

void patcher_finish(struct patcher *patcher)
{
    const struct image *image = patcher->image;
    __builtin___clear_cache((char *)patcher->stubs, (char *)patcher->stubs + patcher->used);
    if (patcher->stubs)
        pages_seal((uintptr_t)patcher->stubs, patcher->size, PROT_READ | PROT_EXEC);
    for (size_t i = 0; i < image->segment_count && i < 64; i++)
        if (patcher->open_segments >> i & 1)
            pages_seal(image->bias + image->segments[i].p_vaddr, image->segments[i].p_memsz,
                       segment_protection(image, &image->segments[i]));
}

void patcher_prune(const struct link_map *first_new)
{
    module_ranges_prune(&patcher_stubs, first_new, true);
    module_ranges_prune(&managed_code, first_new, false);
}
