#include "inside/record/calls/returns.h"

#include "core/arch/call_stubs.h"
#include "core/arch/host.h"
#include "core/base/error.h"
#include "core/base/system.h"
#include "core/image/own_module.h"
#include "inside/hook/lock.h"
#include "inside/hook/stub_pool.h"
#include "inside/record/calls/call_entry.h"
#include "inside/record/calls/patcher.h"
#include "inside/record/libc_hook.h"

#include <execinfo.h>
#include <sys/mman.h>

enum {
    BATCH_SIZE = 64 << 10,
    MAX_PROBES = 512,
    HANDLERS_STUB = RETURN_STUB_SIZE, /* an offset of 0 stands for none */
    FRAMES_ON_STACK = 256
};

struct module_ranges managed_code;

static _Atomic uint32_t used = HANDLERS_STUB + RETURN_STUB_SIZE;
static _Atomic bool is_written[RETURN_POOL_SIZE / BATCH_SIZE];

/* Aside, and then moved into place: other threads may be running in the batch, or doing the same. */
static bool write_batch(size_t number)
{
    uintptr_t place = (uintptr_t)return_pool + number * BATCH_SIZE;
    uint8_t *code = system_allocate(BATCH_SIZE);
    for (size_t at = 0; code && at < BATCH_SIZE; at += RETURN_STUB_SIZE)
        return_stub_encode(place + at, (uintptr_t)call_exit, code + at);
    if (code)
        __builtin___clear_cache((char *)code, (char *)code + BATCH_SIZE);
    if (code && SYSCALL(mprotect, code, BATCH_SIZE, PROT_READ | PROT_EXEC) == 0 &&
        SYSCALL(mremap, code, BATCH_SIZE, BATCH_SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, place) == (long)place) {
        is_written[number] = true;
        return true;
    }
    if (code)
        system_free(code, BATCH_SIZE);
    return false;
}

static bool is_stub(uintptr_t address)
{
    return address - (uintptr_t)return_pool < RETURN_POOL_SIZE;
}

static uintptr_t *cell_of(uintptr_t stub)
{
    return (uintptr_t *)(ROUND_DOWN(stub, RETURN_STUB_SIZE) + RETURN_POOL_SIZE);
}

/* Where the signal trampoline has no unwind rules, the stub before it needs its own. */
static bool needs_handlers_stub(uintptr_t return_address)
{
    const uint32_t *code = (const uint32_t *)(return_address & HOST_CPU.address_mask);
    const uint64_t trampoline = HOST_CPU.signal_frame.code;
    return !HOST_CPU.call_pushes && code[0] == (uint32_t)trampoline && code[1] == trampoline >> 32;
}

/* RETURN_POOL_SIZE or more if there is none. */
static uint32_t take_stub(uintptr_t return_address)
{
    static _Atomic uintptr_t trampoline;
    if (!needs_handlers_stub(return_address))
        return atomic_fetch_add(&used, RETURN_STUB_SIZE);
    atomic_compare_exchange_strong(&trampoline, &(uintptr_t){0}, return_address);
    return trampoline == return_address ? HANDLERS_STUB : RETURN_POOL_SIZE;
}

/* Code that was made at run time belongs to a virtual machine, whose collector reads the return addresses. */
uintptr_t return_stub_for(uintptr_t return_address)
{
    struct own_module module;
    if (used >= RETURN_POOL_SIZE || module_ranges_find(&managed_code, return_address) ||
        !own_module_find(return_address, &module))
        return 0;
    uint32_t offset = take_stub(return_address);
    if (offset >= RETURN_POOL_SIZE || !(is_written[offset / BATCH_SIZE] || write_batch(offset / BATCH_SIZE)))
        return 0;
    uintptr_t stub = (uintptr_t)return_pool + offset;
    *cell_of(stub) = return_address;
    _Atomic uint32_t *entry = &return_index[return_address >> 2 & RETURN_INDEX_MASK];
    for (int i = 0; i < MAX_PROBES && !atomic_compare_exchange_strong(&entry[i], &(uint32_t){0}, offset); i++)
        continue;
    return stub;
}

static size_t drop_stubs(void *const *frames, size_t count, void **into, size_t capacity)
{
    size_t kept = 0;
    for (size_t i = 0; i < count && kept < capacity; i++)
        if (!is_stub((uintptr_t)frames[i]) && !module_ranges_find(&patcher_stubs, (uintptr_t)frames[i]))
            into[kept++] = frames[i];
    return kept;
}

DECLARE_NEXT(backtrace);
static int on_backtrace(void **addresses, int capacity)
{
    /* A stub for each frame, and first this function's own; before that, libc's if the unwinder is traced. */
    void *on_stack[FRAMES_ON_STACK];
    size_t room = capacity > 0 ? 2 * (size_t)LESSER(capacity, INT_MAX / 4) + 4 : 0;
    void **frames = room <= FRAMES_ON_STACK ? on_stack : system_allocate(room * sizeof *frames);
    if (!frames)
        return next_backtrace(addresses, capacity);
    int count = next_backtrace(frames, (int)room);
    int first = 0;
    while (first < count && frames[first] != __builtin_return_address(0))
        first++;
    size_t kept = first < count ? drop_stubs(frames + first, (size_t)(count - first), addresses, (size_t)capacity) : 0;
    if (frames != on_stack)
        system_free(frames, room * sizeof *frames);
    return (int)kept;
}

/* The loader's functions go by who called them, so they get their real return address back. */
static struct loader_function {
    struct relay relay;
    const char *symbol;
    uintptr_t entry;
    _Atomic uintptr_t next;
} loader_functions[] = {
    {.symbol = "libc!dlopen"}, {.symbol = "libc!dlmopen"}, {.symbol = "libc!dlsym"}, {.symbol = "libc!dlvsym"}};

static void give_back_return_address(struct relay *relay, struct relay_call *call)
{
    call->target = ((struct loader_function *)relay)->next;
    if (!is_stub(call->return_address))
        return;
    call->return_address = *cell_of(call->return_address);
    call_record(call_word(CALL_EXIT_UNTIMED, 0, call->sp));
}

static void make_relays(void *error)
{
    for (struct loader_function *each = loader_functions; each < loader_functions + LENGTH_OF(loader_functions);
         each++) {
        each->relay.choose = give_back_return_address;
        stub_make_relay(&each->relay, &each->entry, error);
    }
}

enum grapnel_status returns_start(struct grapnel_error *error)
{
    struct grapnel_hook hooks[1 + LENGTH_OF(loader_functions)] = {LIBC_HOOK(backtrace)};
    engine_locked(make_relays, error, false);
    for (size_t i = 0; i < LENGTH_OF(loader_functions); i++) {
        if (!loader_functions[i].entry)
            return error->status;
        hooks[1 + i] = hooks[0];
        hooks[1 + i].symbol = loader_functions[i].symbol;
        hooks[1 + i].replacement = (grapnel_fn)loader_functions[i].entry;
        hooks[1 + i].next = (grapnel_fn *)&loader_functions[i].next;
    }
    TRY(grapnel_hook_install(hooks, LENGTH_OF(hooks), NULL, error));
    return write_batch(0) ? GRAPNEL_OK : FAIL_NO_MEMORY(error);
}
