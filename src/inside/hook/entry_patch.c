#include "inside/hook/entry_patch.h"

#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/base/macros.h"
#include "core/base/system.h"
#include "core/image/own_module.h"
#include "inside/hook/code_writer.h"
#include "inside/hook/keeper.h"
#include "inside/hook/storage.h"

enum {
    BUCKET_SPAN = 32 /* more than a landing pad and what a patch displaces */
};

static struct entry_patch *buckets[4096];

static struct entry_patch **bucket_of(uintptr_t function)
{
    return &buckets[function / BUCKET_SPAN % LENGTH_OF(buckets)];
}

static bool is_written(const struct patch_write *write)
{
    return memcmp((const void *)write->address, write->bytes, write->size) == 0;
}

/* The module may have been unloaded since, and another loaded in its place. */
static bool is_in_place(const struct entry_patch *patch)
{
    struct own_module module;
    return patch->applied && own_module_find(patch->function, &module) && system_is_readable(patch->entry.address) &&
           is_written(&patch->entry);
}

/* Another library may have the same first instructions at the same address, and other callers. */
static uint64_t stamp_of(const struct patch_function *function)
{
    struct image image;
    struct cursor id = own_image_at(function->code.address, &image) ? image_build_id(&image) : cursor_over(NULL, 0, 0);
    return id.left ? hash_bytes(id.data, id.left, 0)
                   : hash_bytes(function->code.data, function->size, function->code.left);
}

static bool can_be_reused(const struct entry_patch *patch, const struct patch_plan *plan, uint64_t stamp)
{
    return !patch->applied && patch->stamp == stamp && patch->entry.address == plan->displaced.address &&
           patch->needs_solitude == plan->needs_solitude && patch->unpatched_size == plan->displaced.left &&
           memcmp(patch->unpatched, plan->displaced.data, plan->displaced.left) == 0 &&
           (patch->hop.size ? patch->hop.address : 0) == plan->hop &&
           patch->original - plan->stub_low <= plan->stub_high - plan->stub_low + PATCH_STUB_SIZE;
}

/* GRAPNEL_UNSAFE means that this plan has no room, and another may. */
static enum grapnel_status make_patch(struct hook_target target, const struct patch_function *described,
                                      const struct patch_plan *plan, struct entry_patch **made,
                                      struct grapnel_error *error)
{
    uintptr_t function = target.address;
    uint64_t stamp = stamp_of(described);
    for (*made = *bucket_of(function); *made; *made = (*made)->next_in_bucket)
        if ((*made)->function == function && can_be_reused(*made, plan, stamp))
            return GRAPNEL_OK;

    struct stub stub;
    struct patch_code code;
    if (!stub_allocate(plan->stub_low, plan->stub_high, &stub) ||
        !patch_encode(plan, stub.code, (uintptr_t)stub.slot, &code))
        return GRAPNEL_UNSAFE;
    TRY(code_write_stub(stub.code, code.stub, error));
    *stub.slot = code.original;
    if (!(target.knowledge & HOOK_OF_PLAIN_CALLS))
        TRY(keeper_insert(described, target.knowledge, &stub.slot, error));

    struct entry_patch *patch = storage_allocate(sizeof *patch);
    if (!patch)
        return FAIL_NO_MEMORY(error);
    *patch = (struct entry_patch){
        .slot = stub.slot,
        .original = code.original,
        .next_in_bucket = *bucket_of(function),
        .function = function,
        .stamp = stamp,
        .hop = code.hop,
        .entry = code.entry,
        .unpatched_size = (uint8_t)plan->displaced.left,
        .needs_solitude = plan->needs_solitude,
    };
    memcpy(patch->unpatched, plan->displaced.data, plan->displaced.left);
    *made = *bucket_of(function) = patch;
    return GRAPNEL_OK;
}

struct entry_patch *entry_patch_find(uintptr_t address)
{
    struct entry_patch *patch = *bucket_of(address);
    while (patch && !(patch->function == address && is_in_place(patch)))
        patch = patch->next_in_bucket;
    return patch;
}

/* A hop that was left in padding hides that padding from the planner, so its patch is used again as it is. */
static struct entry_patch *find_by_hop(const struct patch_function *described)
{
    uintptr_t function = described->code.address;
    for (struct entry_patch *patch = *bucket_of(function); patch; patch = patch->next_in_bucket)
        if (patch->function == function && !patch->applied && patch->hop.size && patch->stamp == stamp_of(described) &&
            system_is_readable(patch->hop.address) && is_written(&patch->hop) &&
            memcmp((const void *)patch->entry.address, patch->unpatched, patch->unpatched_size) == 0)
            return patch;
    return NULL;
}

static struct cursor displaced_from(uintptr_t address)
{
    for (uintptr_t back = 0; back <= BUCKET_SPAN; back += BUCKET_SPAN) {
        for (const struct entry_patch *patch = *bucket_of(address - back); patch; patch = patch->next_in_bucket) {
            uintptr_t offset = address - patch->entry.address;
            if (offset < patch->unpatched_size && is_in_place(patch))
                return cursor_over(patch->unpatched + offset, patch->unpatched_size - offset, address);
        }
    }
    return cursor_over(NULL, 0, address);
}

enum grapnel_status entry_patch_prepare(struct hook_target target, const char *name, struct entry_patch **patch,
                                        struct grapnel_error *error)
{
    if ((*patch = entry_patch_find(target.address)))
        return GRAPNEL_OK;

    struct patch_function function;
    int protection = 0;
    const char *why_not = function_code_describe(target, &function, &protection);
    if (why_not)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "cannot hook ", name, ": ", why_not);

    if ((*patch = find_by_hop(&function)))
        return GRAPNEL_OK;

    function.displaced_from = displaced_from;
    struct patch_plan plans[PATCH_MAX_PLANS];
    why_not = "there is no free address near it for a stub";
    size_t count = patch_plan(&function, plans, &why_not);
    for (size_t i = 0; i < count; i++) {
        if (plans[i].needs_solitude && !(target.knowledge & HOOK_OF_IDLE_CODE) && system_thread_count() != 1) {
            why_not = "its first instruction is too short to replace while other threads run\n"
                      "install the hook before any thread starts";
            continue;
        }
        enum grapnel_status status = make_patch(target, &function, &plans[i], patch, error);
        if (status == GRAPNEL_OK)
            (*patch)->protection = protection;
        if (status != GRAPNEL_UNSAFE)
            return status;
    }
    return FAIL(error, GRAPNEL_UNSAFE, "cannot hook ", name, ": ", why_not);
}

enum grapnel_status entry_patch_apply(struct entry_patch *patch, struct grapnel_error *error)
{
    if (patch->applied)
        return GRAPNEL_OK;
    if (patch->hop.size)
        TRY(code_write(&patch->hop, patch->protection, error));
    code_synchronise();
    TRY(code_write(&patch->entry, patch->protection, error));
    patch->applied = true;
    code_synchronise();
    return GRAPNEL_OK;
}

void entry_patch_revert(struct entry_patch *patch)
{
    if (!is_in_place(patch)) {
        patch->applied = false;
        return;
    }
    /* A thread may be at the hop, so that stays. A patch that needed solitude stays whole while there are threads,
     * or the function could not be hooked again. */
    if (patch->needs_solitude && system_thread_count() != 1)
        return;
    struct patch_write write = patch->entry;
    memcpy(write.bytes, patch->unpatched, write.size);
    patch->applied = code_write(&write, patch->protection, NULL) != GRAPNEL_OK;
    code_synchronise();
}
