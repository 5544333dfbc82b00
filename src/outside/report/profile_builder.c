#include "outside/report/profile_builder.h"

#include "core/base/hash.h"

#include <inttypes.h>

void profile_builder_free(struct profile_builder *builder)
{
    profile_free(&builder->profile);
    table_free(&builder->frames, NULL);
    arena_free(&builder->arena);
}

static void descend(struct profile_builder *builder, struct profile_frame frame)
{
    struct profile *profile = &builder->profile;
    builder->has_failed |= !frame.name;
    if (builder->has_failed)
        return;
    uint64_t key = hash_string(frame.name, hash_string(frame.module, 0));
    uintptr_t number = (uintptr_t)table_find(&builder->frames, key);
    frame.symbol = frame.symbol ? frame.symbol : frame.name;
    if (!number && VECTOR_ADD(&profile->frames, frame))
        number = (uintptr_t)table_add(&builder->frames, key, (void *)profile->frames.count);
    builder->node = number ? profile_child(profile, builder->node, (uint32_t)number - 1) : 0;
    builder->has_failed = !builder->node;
}

void profile_descend_by_name(struct profile_builder *builder, const char *name)
{
    descend(builder, (struct profile_frame){.name = name, .module = "", .build_id = ""});
}

static const char *name_of(struct profile_builder *builder, const struct frame *frame, const char *function)
{
    const char *module = frame->module ? frame->module->short_name : NULL;
    if (function)
        return module && builder->has_modules ? arena_print(&builder->arena, "%s!%s", module, function) : function;
    return module ? arena_print(&builder->arena, "%s+0x%" PRIx64, module, frame->module_offset) : "[generated code]";
}

void profile_descend_through(struct profile_builder *builder, const struct frame *frame)
{
    const struct module *module = frame->module;
    for (const struct grapnel_location *done = NULL, *at; done != frame->location; done = at) {
        for (at = frame->location; at->outer != done;)
            at = at->outer;
        descend(builder,
                (struct profile_frame){name_of(builder, frame, at->function), at->symbol, module ? module->path : "",
                                       module ? module->build_id.hex : "", frame->module_offset});
    }
}
