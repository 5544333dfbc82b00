#include "inside/hook/near_memory.h"

#include "core/base/macros.h"
#include "core/base/system.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum {
    SEARCH_STEP = 1 << 20,
    STACK_GUARD_GAP = 1 << 20
};

struct wish {
    uintptr_t low, high;
    size_t size;
    int protection;
};

/* A mapping there would make the first thread overflow its stack early. */
static bool is_where_the_stack_grows(uintptr_t end)
{
    struct rlimit limit = {0};
    SYSCALL(prlimit64, 0, RLIMIT_STACK, 0, &limit);
    uintptr_t top = getauxval(AT_EXECFN);
    return end <= top && top - end < LESSER(limit.rlim_cur, top) + STACK_GUARD_GAP;
}

/* `address` 0 lets the kernel choose. */
static char *map_at(uintptr_t address, const struct wish *wish)
{
    size_t page_size = getauxval(AT_PAGESZ);
    address = ROUND_DOWN(address, page_size);
    if (address && is_where_the_stack_grows(address + wish->size))
        return NULL;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED_NOREPLACE : 0);
    char *start = system_map(address, wish->size, wish->protection, flags, -1);
    if (!start || ((uintptr_t)start <= wish->high && (uintptr_t)start + page_size > wish->low))
        return start;
    system_free(start, wish->size);
    return NULL;
}

void *near_memory_map(uintptr_t low, uintptr_t high, size_t size, int protection)
{
    const struct wish wish = {low, high, size, protection};
    char *start = map_at(0, &wish);
    /* Downward first: above an executable is where its heap grows. */
    uintptr_t middle = low + (high - low) / 2;
    uintptr_t step = LESSER((uintptr_t)SEARCH_STEP, (high - low) / 16 + SMALL_PAGE);
    for (uintptr_t address = middle; !start && address >= low && address > step; address -= step)
        start = map_at(address, &wish);
    for (uintptr_t address = middle + step; !start && address <= high; address += step)
        start = map_at(address, &wish);
    return start;
}
