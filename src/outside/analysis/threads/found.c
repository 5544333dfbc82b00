#include "outside/analysis/threads/found.h"

#include "core/base/hash.h"
#include "core/base/text.h"
#include "outside/analysis/threads/runtimes.h"
#include "outside/analysis/threads/site_id.h"

#include <ctype.h>

static bool is_in_libc(const struct frame *frame)
{
    return frame->module && strcmp(frame->module->short_name, "libc") == 0;
}

/* The outermost frame that is the program's own, under libc's two that start a thread. */
static const struct frame *start_routine_in(const struct stack_group *stack)
{
    size_t count = stack && !stack->stopped_because ? stack->frame_count : 0;
    if (count < 3 || !is_in_libc(stack->frames[count - 1]) || !is_in_libc(stack->frames[count - 2]))
        return NULL;
    for (size_t i = count - 2; i-- > 0;)
        if (!frame_is_plumbing(stack->frames[i]->module, frame_outermost(stack->frames[i])))
            return stack->frames[i];
    return stack->frames[count - 3];
}

/* Without its digits, so that "worker-1" and "worker-2" are one. */
static uint64_t id_of_name(const char *name)
{
    uint64_t id = 0;
    for (; *name; name++)
        id = isdigit((unsigned char)*name) ? id : hash_bytes(name, 1, id);
    return id;
}

static bool set_routine(struct site *site, const struct frame *frame, struct arena *arena)
{
    /* The frame is somewhere in the routine, and the site wants its start. */
    const struct grapnel_location *inside = frame_outermost(frame);
    site->routine = *frame;
    site->routine.address -= inside->function_offset;
    site->routine.module_offset -= frame->module ? inside->function_offset : 0;
    if (frame->module && inside->function) {
        if (frame_name(&site->routine, false, NULL) != GRAPNEL_OK)
            return false;
    } else {
        struct grapnel_location *start = arena_allocate(arena, sizeof *start);
        if (!(site->routine.location = start))
            return false;
        *start = (struct grapnel_location){.function = inside->function, .symbol = inside->symbol};
    }
    site->routine.location = frame_outermost(&site->routine);
    site->id = site_id(site);
    return true;
}

static struct site *new_site(struct process *process, const struct task_stats *task, const struct frame *routine,
                             const char *runtime, struct arena *arena)
{
    struct site *site = arena_allocate(arena, sizeof *site);
    if (!site || !VECTOR_ADD(&process->sites, site))
        return NULL;
    *site = (struct site){.is_found = true, .is_named = true, .id = id_of_name(task->name), .runtime = runtime};
    return (routine ? set_routine(site, routine, arena) : frame_name(&site->routine, false, NULL) == GRAPNEL_OK) ? site
                                                                                                                 : NULL;
}

static bool has_jvm(const struct process *process)
{
    for (size_t i = 0; process->target && i < process->target->modules.count; i++)
        if (strcmp(text_file_name(process->target->modules.items[i].path), "libjvm.so") == 0)
            return true;
    return false;
}

bool found_thread_add(struct process *process, struct table *sites, const struct task_stats *task,
                      const struct thread_stack *now, struct arena *arena)
{
    const struct stack_group *stack = now ? now->group : NULL;
    const struct frame *routine = start_routine_in(stack);
    const char *runtime =
        task->is_kernel_worker ? "the kernel" : runtime_of_found_thread(routine, stack, task->name, has_jvm(process));
    /* Those of a bare clone stay listed: without cgo, a program has no others. */
    if (stack_is_of_go_scheduler(stack) && !task_is_bare(&process->live, task))
        runtime = GO_RUNTIME;
    /* All of a JVM's threads start in one function. */
    if (routine && routine->module && strcmp(routine->module->short_name, "libjvm") == 0)
        routine = NULL;
    uint64_t key = routine ? routine->address - frame_outermost(routine)->function_offset : id_of_name(task->name);
    key += runtime != NULL;
    struct site *site = table_find(sites, key);
    if (!site && !(site = table_add(sites, key, new_site(process, task, routine, runtime, arena))))
        return false;
    struct leaked_thread thread = {
        .tid = task->tid,
        .is_running = true,
        .is_detached = true,
        .name = arena_string(arena, task->name, sizeof task->name),
        .cpu_ms = task->cpu_ms,
        .now = now,
    };
    site->counts.running++;
    process->counts.running++;
    return thread.name && VECTOR_ADD(&site->threads, thread);
}
