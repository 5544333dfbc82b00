#include "inside/record/overrides/libc_gate.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "inside/hook/stub_pool.h"
#include "inside/record/overrides/library.h"
#include "inside/record/recorder.h"

#include <grapnel/unwind.h>

enum {
    SEARCHED_FRAMES = 48,
    /* libc's functions take no more than this on the stack, but for the variadic ones, which no tail call passes on. */
    STACK_ARGUMENTS = 32
};

/* Who called into libc; 0 if that was the library, or if the override itself is further up. `*inside` is the last frame
 * of libc's before that. */
static uintptr_t find_bypasser(const struct original *original, uintptr_t return_address, uintptr_t *inside)
{
    void *frames[SEARCHED_FRAMES];
    size_t count = grapnel_backtrace(frames, LENGTH_OF(frames));
    uintptr_t caller = 0;
    for (size_t i = 0; i < count; i++) {
        uintptr_t frame = (uintptr_t)frames[i];
        if (frame - 1 - original->override < original->override_size)
            return 0;
        *inside = !caller && image_segment_at(&preloaded.libc, frame) ? frame : *inside;
        if (caller || image_segment_at(&preloaded.libc, frame) || image_segment_at(&preloaded.loader, frame))
            continue;
        if (frame == (uintptr_t)relay_marked_return || preloaded_holds(frame))
            return 0;
        caller = image_segment_at(&preloaded.agent, frame) ? 0 : frame;
    }
    return caller ? caller : return_address;
}

static void tell_once_per_module(struct original *original, uintptr_t caller, uintptr_t inside, bool is_from_libc)
{
    struct own_module module;
    uintptr_t key = (own_module_find(caller, &module) ? (uintptr_t)module.map : (uintptr_t)original) + is_from_libc;
    for (size_t i = 0; i < LENGTH_OF(original->bypassers); i++) {
        uintptr_t told = 0;
        if (atomic_compare_exchange_strong(&original->bypassers[i], &told, key))
            override_tell(is_from_libc ? TELL_BYPASS : TELL_ARRIVAL, caller, inside ? inside - preloaded.libc.bias : 0,
                          original->symbol);
        if (!told || told == key)
            return;
    }
}

static void choose_at_gate(struct relay *relay, struct relay_call *call)
{
    struct original *original = ORIGINAL_OF(relay, gate);
    uintptr_t inside = 0;
    uintptr_t caller = find_bypasser(original, call->return_address, &inside);
    /* A keeper of the agent's may stand between libc's call and the gate. */
    bool is_from_libc = image_segment_at(&preloaded.libc, call->return_address) ||
                        image_segment_at(&preloaded.agent, call->return_address);
    call->target = caller && recorder.task == TASK_PRELOAD && !(is_from_libc && original->spares_libc)
                       ? original->override
                       : original->next;
    if (caller)
        tell_once_per_module(original, caller, inside, is_from_libc);
}

/* After a tail call nothing on the stack would show that the library is the caller. */
static void choose_for_library(struct relay *relay, struct relay_call *call)
{
    call->target = ORIGINAL_OF(relay, frame)->next;
    call->has_frame = call->is_marked = !preloaded_holds(call->return_address);
    call->stack_size = STACK_ARGUMENTS;
}

enum grapnel_status libc_gate_make(struct original *original, struct grapnel_error *error)
{
    original->gate.choose = choose_at_gate;
    original->frame.choose = choose_for_library;
    TRY(stub_make_relay(&original->gate, &original->gate_entry, error));
    return stub_make_relay(&original->frame, &original->framed_next, error);
}
