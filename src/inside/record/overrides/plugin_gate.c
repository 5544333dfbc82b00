#include "inside/record/overrides/plugin_gate.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "inside/hook/storage.h"
#include "inside/hook/stub_pool.h"

#include <grapnel/unwind.h>

enum {
    SEARCHED_FRAMES = 16
};

static struct dispatcher {
    struct relay relay;
    struct dispatcher *older;
    uint32_t symbol;
    uintptr_t entry;
} * _Atomic dispatchers;

/* This thread's last call that came through a plugin's entry. */
static THREAD_LOCAL struct arrival {
    const struct original *original;
    uintptr_t return_address;
} arrival;

static void choose_at_gate(struct relay *relay, struct relay_call *call)
{
    const struct original *original = ORIGINAL_OF(relay, gate);
    arrival = (struct arrival){original, call->return_address};
    call->target = original->override;
}

/* A call that the loader bound straight to the library has only its caller to show for it. */
static void dispatch(struct relay *relay, struct relay_call *call)
{
    uint32_t symbol = ((struct dispatcher *)relay)->symbol;
    void *frames[SEARCHED_FRAMES];
    size_t count = grapnel_backtrace(frames, LENGTH_OF(frames));
    const struct original *original = NULL;
    struct own_module module;
    for (size_t i = 0; i < count && !original; i++) {
        if ((uintptr_t)frames[i] == arrival.return_address && arrival.original->symbol == symbol &&
            arrival.original->address)
            original = arrival.original;
        else if (own_module_find((uintptr_t)frames[i], &module))
            original = original_in(module.map, symbol);
    }
    original = original ? original : original_of(symbol);
    call->target = original ? original->next : 0;
}

uintptr_t plugin_dispatcher(uint32_t symbol)
{
    const struct dispatcher *dispatcher = dispatchers;
    while (dispatcher && dispatcher->symbol != symbol)
        dispatcher = dispatcher->older;
    return dispatcher ? dispatcher->entry : 0;
}

enum grapnel_status plugin_gate_make(struct original *original, uint32_t symbol, struct grapnel_error *error)
{
    original->gate.choose = choose_at_gate;
    if (!original->gate_entry)
        TRY(stub_make_relay(&original->gate, &original->gate_entry, error));
    if (plugin_dispatcher(symbol))
        return GRAPNEL_OK;
    struct dispatcher *dispatcher = storage_allocate(sizeof *dispatcher);
    if (!dispatcher)
        return FAIL_NO_MEMORY(error);
    *dispatcher = (struct dispatcher){{dispatch}, dispatchers, symbol, 0};
    TRY(stub_make_relay(&dispatcher->relay, &dispatcher->entry, error));
    dispatchers = dispatcher;
    return GRAPNEL_OK;
}
