#include "core/unwind/own_stack.h"

#include "core/base/system.h"

#include <sys/auxv.h>

/* A stack pointer further than this below the known part of the stack is taken to be on some other stack. */
enum {
    MAX_EXPLORED = 64 << 20
};

THREAD_LOCAL struct stack_range own_stack_home;
/* An unreadable page below the home stack: whatever lies under it is another stack. */
static THREAD_LOCAL uintptr_t home_floor;

/* The kernel puts the program's name at the top of the first thread's stack, and libc puts TLS at the top of others. */
static uintptr_t home_top(void)
{
    return SYSCALL(gettid) == SYSCALL(getpid) ? getauxval(AT_EXECFN) : (uintptr_t)&own_stack_home;
}

/* Probes upward: touching pages below the first thread's stack would make it grow. */
static bool reaches(uintptr_t from, uintptr_t to)
{
    for (uintptr_t page = from + SMALL_PAGE; page < to; page += SMALL_PAGE) {
        if (!system_is_readable(page)) {
            home_floor = page;
            return false;
        }
    }
    return true;
}

struct stack_range own_stack_explore(uintptr_t sp)
{
    uintptr_t page = ROUND_DOWN(sp, SMALL_PAGE);
    struct stack_range home = own_stack_home;
    if (!home.high) {
        /* In this order, a signal handler that runs in between sees an empty range. */
        own_stack_home.low = home.low = home_top();
        atomic_signal_fence(memory_order_seq_cst);
        own_stack_home.high = home.high = home.low;
    }
    if (sp < home.low && home.low - sp <= MAX_EXPLORED && sp > home_floor && reaches(page, home.low)) {
        own_stack_home.low = page;
        return own_stack_home;
    }
    return (struct stack_range){page, page + SMALL_PAGE};
}

static bool holds(struct stack_range range, uintptr_t address, uintptr_t end)
{
    return address >= range.low && end <= range.high;
}

bool own_stack_cover(struct stack_range *range, uintptr_t address, size_t size)
{
    uintptr_t end = address + size;
    if (end < address)
        return false;
    if (holds(*range, address, end))
        return true;
    if (holds(own_stack_home, address, end)) {
        *range = own_stack_home;
        return true;
    }
    struct stack_range wider = *range;
    if (address < wider.low || address > wider.high + SMALL_PAGE)
        wider.low = wider.high = ROUND_DOWN(address, SMALL_PAGE);
    for (; wider.high < end; wider.high = ROUND_DOWN(wider.high, SMALL_PAGE) + SMALL_PAGE)
        if (!system_is_readable(wider.high))
            return false;
    *range = wider;
    return true;
}

static const void *view_stack(struct memory *memory, uint64_t address, size_t size)
{
    struct own_stack_memory *stack = (struct own_stack_memory *)memory;
    return own_stack_cover(&stack->range, address, size) ? (const void *)address : NULL;
}

struct own_stack_memory own_stack_memory(struct stack_range range)
{
    return (struct own_stack_memory){{view_stack}, range};
}
