#include "inside/hook/near_memory.h"

#include "core/base/macros.h"
#include "core/base/system.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum {
    SEARCH_STEP = 1 << 20,
    FINE_SEARCH_REACH = 128 << 20,
    STACK_GUARD_GAP = 1 << 20
};

#define LARGEST_STACK (UINT64_C(64) << 30) /* of one with no limit */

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
    return end <= top && top - end < LESSER(limit.rlim_cur, LARGEST_STACK) + STACK_GUARD_GAP;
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

/* Downward first: above an executable is where its heap grows. */
static char *search(const struct wish *wish, uintptr_t step, uintptr_t farthest)
{
    char *start = NULL;
    uintptr_t middle = wish->low + (wish->high - wish->low) / 2;
    farthest = LESSER(farthest, middle - wish->low);
    for (uintptr_t distance = 0; !start && distance <= farthest && middle - distance > step; distance += step)
        start = map_at(middle - distance, wish);
    for (uintptr_t distance = step; !start && distance <= farthest + 1; distance += step)
        start = map_at(middle + distance, wish);
    return start;
}

void *near_memory_map(uintptr_t low, uintptr_t high, size_t size, int protection)
{
    const struct wish wish = {low, high, size, protection};
    char *start = map_at(0, &wish);
    uintptr_t step = LESSER((uintptr_t)SEARCH_STEP, (high - low) / 16 + SMALL_PAGE);
    start = start ? start : search(&wish, step, UINTPTR_MAX);
    /* Among many libraries, only the gaps that their alignment leaves may be in reach. */
    return start || step < SEARCH_STEP ? start : search(&wish, size, FINE_SEARCH_REACH);
}
