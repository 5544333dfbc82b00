#include "inside/record/calls/calls.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "inside/hook/engine.h"
#include "inside/record/ask.h"
#include "inside/record/calls/memory_locks.h"
#include "inside/record/calls/patcher.h"
#include "inside/record/calls/returns.h"
#include "inside/record/calls/stub_rules.h"
#include "inside/record/calls/writer.h"
#include "inside/record/libc_hook.h"
#include "inside/record/modules.h"

#include <signal.h>

/* The command's number for it; 0 if there was no answer. */
static uint32_t tell_module(const struct own_module *module, uint32_t executable_number)
{
    struct trace_request *request = ask_begin();
    if (!request)
        return 0;
    request->number = executable_number;
    request->is_executable = own_module_is_executable(module);
    module_describe(module, &request->module, ROW_PATH_SIZE);
    if (!ask(request))
        return 0;
    uint32_t number = request->number;
    ask_end(request);
    return number;
}

static struct trace_request *ask_patches(uint32_t number, uint32_t first)
{
    struct trace_request *request = ask_begin();
    if (!request)
        return NULL;
    request->kind = TRACE_ASK_PATCHES;
    request->number = number;
    request->first = first;
    return ask(request) ? request : NULL;
}

/* Ends the request, after sending back those that were refused. */
static void apply_patches(struct patcher *patcher, struct trace_request *request)
{
    uint32_t count = LESSER(request->count, (uint32_t)TRACE_PATCHES_PER_REQUEST);
    uint32_t refused = 0;
    for (uint32_t i = 0; i < count; i++) {
        struct trace_patch patch = request->patches[i];
        if (!patcher_apply(patcher, &patch))
            request->patches[refused++] = patch;
    }
    request->kind = TRACE_TELL_REFUSED;
    request->count = refused;
    request->head.state = REQUEST_ASKED;
    if (!refused || ask(request))
        ask_end(request);
}

/* In between, the agent calls nothing that can be traced: the module may be libc, and its stubs cannot run yet. */
static void patch_module(const struct own_module *module, uint32_t number)
{
    struct image image;
    struct trace_request *request = number && own_module_image(module, &image) ? ask_patches(number, 0) : NULL;
    uint32_t total_count = request ? request->total_count : 0;
    if (!total_count) {
        if (request)
            ask_end(request);
        return;
    }
    struct patcher patcher;
    patcher_begin(&patcher, &image, total_count);
    for (uint32_t next = TRACE_PATCHES_PER_REQUEST; request; next += TRACE_PATCHES_PER_REQUEST) {
        apply_patches(&patcher, request);
        request = next < total_count ? ask_patches(number, next) : NULL;
    }
    patcher_finish(&patcher);
}

/* The executable comes last: its library calls are named for the libraries that define them. */
static void take_modules(const struct link_map *first, bool is_in_other_namespace)
{
    (void)is_in_other_namespace;
    struct own_module module;
    struct own_module executable = {0};
    uint32_t executable_number = 0;
    patcher_prune(first);
    for (const struct link_map *map = first; map; map = map->l_next) {
        if (!module_of_program(map, &module))
            continue;
        uint32_t number = tell_module(&module, executable_number);
        if (!own_module_is_executable(&module)) {
            patch_module(&module, number);
            continue;
        }
        executable = module;
        call_writer_name_executable(executable_number = number);
    }
    patch_module(&executable, executable_number);
}

DECLARE_NEXT(sigaltstack);
static int on_sigaltstack(const stack_t *stack, stack_t *old)
{
    int result = next_sigaltstack(stack, old);
    if (result == 0 && stack)
        call_writer_note_signal_stack((uintptr_t)stack->ss_sp, stack->ss_flags & SS_DISABLE ? 0 : stack->ss_size);
    return result;
}

enum grapnel_status calls_start(struct grapnel_error *error)
{
    const struct grapnel_hook hook = LIBC_HOOK(sigaltstack);
    TRY(call_writer_start(error));
    TRY(returns_start(error));
    TRY(memory_locks_start(error));
    stub_rules_start();
    TRY(grapnel_hook_install(&hook, 1, NULL, error));
    TRY(engine_observe_loads(take_modules, error));
    take_modules(own_modules_first(), false);
    return GRAPNEL_OK;
}
