#include "inside/record/calls/stub_rules.h"

#include "core/arch/call_stubs.h"
#include "inside/record/calls/patcher.h"
#include "inside/record/libc_hook.h"

#include <dlfcn.h>
#include <stdatomic.h>

/* An unwinder is done with an answer once it has stepped that frame. */
enum {
    ANSWER_COUNT = 1024
};

static _Alignas(uint64_t) uint8_t answers[ANSWER_COUNT][CALL_STUB_RULES_SIZE];
static _Atomic unsigned next_answer;

DECLARE_NEXT(_dl_find_object);
static int on__dl_find_object(void *address, struct dl_find_object *found)
{
    if (next__dl_find_object(address, found) == 0)
        return 0;
    uintptr_t pc = (uintptr_t)address;
    const struct module_range *stubs = module_ranges_find(&patcher_stubs, pc);
    if (!stubs || next__dl_find_object(answers, found) != 0)
        return -1;
    found->dlfo_map_start = (void *)stubs->start;
    found->dlfo_map_end = (void *)(stubs->start + stubs->size);
    found->dlfo_eh_frame = answers[next_answer++ % ANSWER_COUNT];
    call_stub_write_rules(pc - (pc - stubs->start) % CALL_STUB_SIZE, pc, found->dlfo_eh_frame);
    return 0;
}

/* Tracing is still worth doing without it. */
void stub_rules_start(void)
{
    const struct grapnel_hook hook = LIBC_HOOK(_dl_find_object);
    grapnel_hook_install(&hook, 1, NULL, NULL);
}
