/* A preload that fails the process's Nth allocation, given FAIL_ALLOCATION=N, or with N+ all from there on. With 0 it
 * writes their number to the file `allocations` at exit. The programs that the process runs are spared. */
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static atomic_long count;
static long first = -1;
static bool lasts;

__attribute__((constructor)) static void start(void)
{
    char *end = NULL;
    const char *plan = getenv("FAIL_ALLOCATION");
    first = plan ? strtol(plan, &end, 10) : -1;
    lasts = end && *end == '+';
    unsetenv("FAIL_ALLOCATION");
    unsetenv("LD_PRELOAD");
}

__attribute__((destructor)) static void tell_count(void)
{
    long total = count;
    FILE *file = first == 0 ? fopen("allocations", "we") : NULL;
    if (file) {
        fprintf(file, "%ld", total);
        fclose(file);
    }
}

/* A function of its own, for a debugger's breakpoint. */
__attribute__((noinline)) static bool refuse(void)
{
    errno = ENOMEM;
    return true;
}

static bool fails(void)
{
    long number = first < 0 ? 0 : ++count;
    return first > 0 && (number == first || (lasts && number > first)) && refuse();
}

#define NEXT(name)                                                                                                     \
    ({                                                                                                                 \
        static __typeof__(&(name)) next;                                                                               \
        next ? next : (next = (__typeof__(next))dlsym(RTLD_NEXT, #name));                                              \
    })

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
void *malloc(size_t size)
{
    return fails() ? NULL : NEXT(malloc)(size);
}

void *calloc(size_t items, size_t size)
{
    return fails() ? NULL : NEXT(calloc)(items, size);
}

void *realloc(void *old, size_t size)
{
    return fails() ? NULL : NEXT(realloc)(old, size);
}

int posix_memalign(void **memory, size_t alignment, size_t size)
{
    return fails() ? ENOMEM : NEXT(posix_memalign)(memory, alignment, size);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
