/* <grapnel/target.h>, on top of the internal interface. */
#include "core/base/error.h"
#include "core/base/text.h"
#include "outside/analysis/places.h"
#include "outside/analysis/stacks/result.h"
#include "outside/analysis/typed_place.h"
#include "outside/support/files.h"
#include "outside/support/shortage.h"
#include "outside/target/registers.h"

#include <grapnel/target.h>

#include <sys/epoll.h>

struct grapnel_target {
    struct target *target;
    struct arena strings;
    int interruption; /* an epoll descriptor, which stands for the caller's while the target runs */
    int shortage;
};

/* The status of `call`, unless the machine's shortage has left something out. */
#define WHOLE(target, call, error)                                                                                     \
    ({                                                                                                                 \
        uint64_t mark = shortage_mark();                                                                               \
        enum grapnel_status own = (call);                                                                              \
        shortage_keep(&(target)->shortage, mark) ? shortage_status((target)->shortage, error) : own;                   \
    })

void grapnel_target_close(struct grapnel_target *target)
{
    if (!target)
        return;
    target_close(target->target);
    arena_free(&target->strings);
    close_at(&target->interruption);
    free(target);
}

static enum grapnel_status open_copy(const struct grapnel_target_options *given, struct grapnel_target *handle,
                                     struct grapnel_error *error)
{
    struct target_options options = {
        .pid = given->pid,
        .core = given->core,
        .remote = given->remote,
        .executable = given->executable,
        .vmlinux = given->vmlinux,
        .sysroot = given->sysroot,
        .lists_tasks = given->flags & GRAPNEL_TARGET_TASKS,
        .keeps_stopped = given->flags & GRAPNEL_TARGET_KEEP_STOPPED,
        .lookup_flags = given->flags & GRAPNEL_TARGET_NO_LINES ? GRAPNEL_SYMBOLS_ONLY : 0,
        .skips_libc_lines = given->flags & GRAPNEL_TARGET_NO_LIBC_LINES,
        .defers_threads = true,
        .interrupt_fd = handle->interruption = epoll_create1(EPOLL_CLOEXEC),
    };
    if (handle->interruption < 0)
        return FAIL(error, status_from_errno(errno), "cannot open a target: ", strerror(errno));
    const char **strings[] = {&options.core, &options.remote, &options.executable, &options.vmlinux, &options.sysroot};
    for (size_t i = 0; i < LENGTH_OF(strings); i++)
        if (*strings[i] && !(*strings[i] = arena_string(&handle->strings, *strings[i], strlen(*strings[i]))))
            return FAIL_NO_MEMORY(error);
    return WHOLE(handle, target_open(&options, &handle->target, error), error);
}

enum grapnel_status grapnel_target_open(const struct grapnel_target_options *options, struct grapnel_target **target,
                                        struct grapnel_error *error)
{
    if (!options || options->size < sizeof *options || !target)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT,
                    "cannot open a target: an argument is NULL, or the size is not set");
    *target = NULL;
    if (options->pid < 0 || !!options->pid + !!options->core + !!options->remote != 1)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "cannot open a target: set one of pid, core and remote");
    struct grapnel_target *handle = calloc(1, sizeof *handle);
    enum grapnel_status status = handle ? open_copy(options, handle, error) : FAIL_NO_MEMORY(error);
    if (status == GRAPNEL_OK)
        *target = handle;
    else
        grapnel_target_close(handle);
    return status;
}

static const char *build_id_of(const struct module *module)
{
    return module && module->build_id.hex[0] ? module->build_id.hex : NULL;
}

static struct grapnel_target_frame public_frame(const struct frame *frame)
{
    return (struct grapnel_target_frame){frame->address, frame->module ? frame->module->path : NULL,
                                         build_id_of(frame->module), frame->module_offset, frame->location};
}

/* NULL when out of memory. `known` is by group. */
static const struct grapnel_target_frame *frames_of(const struct stack_group *group, struct table *known,
                                                    struct arena *arena)
{
    struct grapnel_target_frame *frames = table_find(known, (uintptr_t)group);
    if (frames)
        return frames;
    frames = table_add(known, (uintptr_t)group, arena_allocate(arena, (group->frame_count + 1) * sizeof *frames));
    for (size_t i = 0; frames && i < group->frame_count; i++)
        frames[i] = public_frame(group->frames[i]);
    return frames;
}

static void forget_frames(struct table *known)
{
    table_free(known, NULL);
}

enum grapnel_status grapnel_target_stacks(struct grapnel_target *target, grapnel_target_thread_visitor *visit,
                                          void *context, struct grapnel_error *error)
{
    struct target *inner = target->target;
    TRY(WHOLE(target, target_hold(inner, error), error));
    CLEANUP(stack_result_free) struct stack_result result;
    TRY(WHOLE(target, stack_result_take(inner, inner->threads.items, inner->threads.count, &result, error), error));
    CLEANUP(forget_frames) struct table known = {0};
    VECTOR_FOR_EACH (stack, &result.threads) {
        const struct target_thread *from = stack->thread;
        struct grapnel_target_thread thread = {
            .tid = from->tid,
            .signal = from->signal,
            .kind = target_thread_kind(from),
            .name = from->name,
            .state = from->state,
            .system_call = from->system_call,
            .frames = frames_of(stack->group, &known, &result.arena),
            .frame_count = stack->group->frame_count,
            .stopped_because = stack->group->stopped_because,
        };
        if (!thread.frames)
            return FAIL_NO_MEMORY(error);
        if (!visit(&thread, context))
            break;
    }
    return GRAPNEL_OK;
}

enum grapnel_status grapnel_target_modules(struct grapnel_target *target, grapnel_target_module_visitor *visit,
                                           void *context, struct grapnel_error *error)
{
    TRY(WHOLE(target, target_hold(target->target, error), error));
    VECTOR_FOR_EACH (module, &target->target->modules) {
        TRY(WHOLE(target, target_module_file(target->target, module, error), error));
        const struct module *file = module->module;
        if (!visit(&(struct grapnel_target_module){module->path, file->short_name, build_id_of(file), module->start,
                                                   module->end, module->bias},
                   context))
            break;
    }
    return GRAPNEL_OK;
}

enum grapnel_status grapnel_target_register(struct grapnel_target *target, int tid, const char *name, uint64_t *value,
                                            struct grapnel_error *error)
{
    struct target_thread *thread = NULL;
    VECTOR_FOR_EACH (candidate, &target->target->threads)
        thread = candidate->tid == tid ? candidate : thread;
    if (!thread)
        return FAIL(error, GRAPNEL_NOT_FOUND, "the target has no such thread");
    TRY(WHOLE(target, target_read_registers(target->target, thread, error), error));
    if (!registers_named(target->target->cpu, thread, name, value))
        return FAIL(error, GRAPNEL_NOT_FOUND, "the thread's register ", name, " is not known");
    return GRAPNEL_OK;
}

enum grapnel_status grapnel_target_read(struct grapnel_target *target, uint64_t address, void *into, size_t size,
                                        struct grapnel_error *error)
{
    uint64_t mark = shortage_mark();
    size_t count = target_read(target->target, address, into, size);
    if (count == size)
        return GRAPNEL_OK;
    TRY(shortage_status(shortage_since(mark), error));
    char digits[32];
    struct text text = TEXT_IN(digits);
    text_add_number(&text, address + count, 16);
    return FAIL(error, GRAPNEL_NOT_FOUND, "cannot read 0x", digits, ": it is not mapped, or not in the file");
}

enum grapnel_status grapnel_target_name(struct grapnel_target *target, uint64_t address, unsigned flags,
                                        struct grapnel_target_frame *frame, struct grapnel_error *error)
{
    struct frame named;
    TRY(WHOLE(target,
              flags & GRAPNEL_RETURN_ADDRESS ? target_name(target->target, address, true, &named, error)
                                             : places_name(target->target, address, &named, error),
              error));
    *frame = public_frame(&named);
    return GRAPNEL_OK;
}

enum grapnel_status grapnel_target_address(struct grapnel_target *target, const char *place, uint64_t *address,
                                           struct grapnel_error *error)
{
    return WHOLE(target, typed_place_address(target->target, NULL, place, address, error), error);
}

struct symbol_visit {
    grapnel_symbol_visitor *visit;
    void *context;
};

static bool visit_symbol(const struct module *module, const struct grapnel_symbol *symbol, void *context)
{
    (void)module;
    const struct symbol_visit *caller = context;
    return caller->visit(symbol, caller->context);
}

enum grapnel_status grapnel_target_search(struct grapnel_target *target, const char *pattern, unsigned flags,
                                          grapnel_symbol_visitor *visit, void *context, struct grapnel_error *error)
{
    return WHOLE(
        target,
        places_search(target->target, pattern, flags, visit_symbol, &(struct symbol_visit){visit, context}, error),
        error);
}

enum grapnel_status grapnel_target_run(struct grapnel_target *target, int interrupt_fd, struct grapnel_error *error)
{
    if (epoll_ctl(target->interruption, EPOLL_CTL_ADD, interrupt_fd, &(struct epoll_event){.events = EPOLLIN}) != 0)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "cannot run the target: the descriptor cannot be waited for\n",
                    "give a pipe, an eventfd, a signalfd or a timerfd");
    enum grapnel_status status = target_run(target->target, error);
    epoll_ctl(target->interruption, EPOLL_CTL_DEL, interrupt_fd, NULL);
    return status;
}

const char *grapnel_target_warning(const struct grapnel_target *target, size_t number)
{
    return number < target->target->warnings.count ? target->target->warnings.items[number] : NULL;
}
