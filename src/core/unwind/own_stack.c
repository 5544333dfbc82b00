#include "core/unwind/own_stack.h"

#include "core/arch/host.h"
#include "core/base/system.h"

#include <pthread.h>
#include <sys/auxv.h>

enum {
    /* A stack pointer further than this below the known part of the stack is taken to be on some other stack. */
    MAX_EXPLORED = 64 << 20,
    MAX_ABOVE_DESCRIPTOR = 1 << 20, /* alignment, and TLS where that comes last */
};

THREAD_LOCAL struct stack_range own_stack_home;
/* Whatever lies at or under this is another stack. */
static THREAD_LOCAL uintptr_t home_floor;

/* Where libc says that this thread's stack begins, or 0. With no guard page, nothing else tells it from a coroutine's
 * stack right below, which may be freed. pthread_getattr_np allocates, so this looks through the thread's descriptor
 * for the start and size of a block that has the descriptor at its top. */
static uintptr_t thread_stack_bottom(void)
{
    const uintptr_t self = pthread_self();
    const uintptr_t *words = (const uintptr_t *)self;
    for (size_t i = 0; i + 1 < HOST_THREAD_HEAD / sizeof *words; i++)
        if (words[i] >= SMALL_PAGE && words[i] < self - SMALL_PAGE && words[i + 1] < self &&
            words[i] + words[i + 1] - self - HOST_THREAD_HEAD < MAX_ABOVE_DESCRIPTOR)
            return words[i];
    return 0;
}

/* The kernel puts the program's name at the top of the first thread's stack, and libc puts TLS at the top of others. */
static uintptr_t home_top(void)
{
    uintptr_t bottom = thread_stack_bottom();
    if (bottom) {
        home_floor = ROUND_UP(bottom, SMALL_PAGE) - 1;
        return (uintptr_t)&own_stack_home;
    }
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

struct stack_range own_stack_around_saved(uintptr_t sp)
{
    struct stack_range home = own_stack_home;
    if (LIKELY(sp >= home.low && sp < home.high))
        return home;
    return system_is_readable(sp) ? own_stack_explore(sp) : (struct stack_range){0};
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
