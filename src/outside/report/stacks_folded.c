/* Stacks as flamegraph.pl reads them: the functions from the outermost, then how many threads are there. */
#include "core/base/macros.h"
#include "outside/report/profile_builder.h"
#include "outside/report/profile_formats.h"
#include "outside/report/stack_formats.h"

static void add_group(struct profile_builder *builder, const struct stack_group *group)
{
    builder->node = 0;
    if (group->stopped_because)
        profile_descend_by_name(builder, "[incomplete]");
    for (size_t i = group->frame_count; i-- > 0;)
        profile_descend_through(builder, group->frames[i]);
    if (builder->node)
        builder->profile.nodes.items[builder->node].self += group->threads.count;
}

bool stacks_write_folded(FILE *stream, const void *stacks)
{
    const struct stack_result *result = stacks;
    CLEANUP(profile_builder_free) struct profile_builder builder = {.has_modules = true};
    VECTOR_FOR_EACH (group, &result->groups)
        add_group(&builder, *group);
    profile_finish(&builder.profile);
    return !builder.has_failed && profile_write_folded(stream, &builder.profile);
}
