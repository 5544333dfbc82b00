#include "outside/analysis/stacks/result.h"

#include "core/base/error.h"
#include "core/base/macros.h"

struct namer {
    struct target *target;
    struct stack_result *result;
    struct table frames[2]; /* by whether it is a return address, and then by address */
    struct table groups;    /* by raw stack */
};

static void namer_free(struct namer *namer)
{
    table_free(&namer->frames[0], NULL);
    table_free(&namer->frames[1], NULL);
    table_free(&namer->groups, NULL);
}

/* Keeps NULL, and notes in `*has_room` if memory ran out. */
static const char *keep_text(struct stack_result *result, const char *text, bool *has_room)
{
    const char *copy = text ? arena_string(&result->arena, text, strlen(text)) : NULL;
    *has_room &= !text || copy;
    return copy;
}

static bool add_thread(struct stack_result *result, const struct target_thread *thread, struct stack_group *group)
{
    struct target_thread *copy = arena_allocate(&result->arena, sizeof *copy);
    if (!copy)
        return false;
    bool has_room = true;
    *copy = (struct target_thread){.tid = thread->tid, .signal = thread->signal};
    copy->kind = keep_text(result, thread->kind, &has_room);
    copy->name = keep_text(result, thread->name, &has_room);
    copy->state = keep_text(result, thread->state, &has_room);
    copy->system_call = keep_text(result, thread->system_call, &has_room);
    copy->fault = keep_text(result, thread->fault, &has_room);
    return has_room && VECTOR_ADD(&group->threads, copy) &&
           VECTOR_ADD(&result->threads, (struct thread_stack){copy, group});
}

static enum grapnel_status name_entry(struct namer *namer, struct stack_entry entry, const struct frame **named,
                                      struct grapnel_error *error)
{
    struct table *known = &namer->frames[!entry.interrupted];
    *named = table_find(known, entry.pc);
    if (*named)
        return GRAPNEL_OK;
    struct frame *frame = table_add(known, entry.pc, arena_allocate(&namer->result->arena, sizeof *frame));
    *named = frame;
    return frame ? target_name(namer->target, entry.pc, !entry.interrupted, frame, error) : FAIL_NO_MEMORY(error);
}

static enum grapnel_status group_for(struct namer *namer, const struct raw_stack *stack, struct stack_group **found,
                                     struct grapnel_error *error)
{
    struct stack_result *result = namer->result;
    *found = table_find(&namer->groups, (uintptr_t)stack);
    if (*found)
        return GRAPNEL_OK;
    struct stack_group *group =
        table_add(&namer->groups, (uintptr_t)stack, arena_allocate(&result->arena, sizeof *group));
    const struct frame **frames = arena_allocate(&result->arena, stack->count * sizeof(void *));
    bool *is_signalled = arena_allocate(&result->arena, stack->count + 1);
    bool has_room = group && frames && is_signalled;
    const char *stopped_because = keep_text(result, stack->stopped_because, &has_room);
    if (!has_room || !VECTOR_ADD(&result->groups, group))
        return FAIL_NO_MEMORY(error);
    *group = (struct stack_group){frames, is_signalled, stack->count, stopped_because, {0}};
    *found = group;
    for (size_t i = 1; i < stack->count; i++)
        is_signalled[i] = stack->entries[i].interrupted && !result->is_kernel;
    for (size_t i = 0; i < stack->count; i++) {
        struct stack_entry entry = stack->entries[i];
        /* A handler returns to the trampoline's first instruction, which no call comes before. */
        entry.interrupted |= is_signalled[i + 1];
        TRY(name_entry(namer, entry, &frames[i], error));
    }
    return GRAPNEL_OK;
}

static void warn_of_symbols(struct target *target)
{
    VECTOR_FOR_EACH (module, &target->files.modules) {
        const char *warning = NULL;
        for (size_t i = 0; (*module)->symbols && (warning = grapnel_symbols_warning((*module)->symbols, i)); i++)
            target_warn(target, "%s", warning);
    }
}

enum grapnel_status stack_result_take(struct target *target, struct target_thread *threads, size_t count,
                                      struct stack_result *result, struct grapnel_error *error)
{
    *result = (struct stack_result){.pid = target->pid, .is_kernel = target->is_kernel};
    bool has_room = true;
    result->name = keep_text(result, target->name, &has_room);
    if (!has_room)
        return FAIL_NO_MEMORY(error);
    TRY(target_walk(target, threads, count, error));
    CLEANUP(namer_free) struct namer namer = {.target = target, .result = result};
    for (size_t i = 0; i < count; i++) {
        const struct target_thread *thread = &threads[i];
        struct stack_group *group = NULL;
        if (!thread->stack)
            continue;
        TRY(group_for(&namer, thread->stack, &group, error));
        if (!add_thread(result, thread, group))
            return FAIL_NO_MEMORY(error);
    }
    warn_of_symbols(target);
    result->is_partial = target->is_partial;
    VECTOR_FOR_EACH (warning, &target->warnings)
        if (!VECTOR_ADD(&result->warnings, *warning))
            return FAIL_NO_MEMORY(error);
    return GRAPNEL_OK;
}

void stack_result_free(struct stack_result *result)
{
    VECTOR_FOR_EACH (group, &result->groups)
        free((void *)(*group)->threads.items);
    free(result->threads.items);
    free((void *)result->groups.items);
    free((void *)result->warnings.items);
    arena_free(&result->arena);
    *result = (struct stack_result){0};
}
