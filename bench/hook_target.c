/* The function that the hook benchmark calls. With WRAPPER, an LD_PRELOAD wrapper of it instead; with FORWARDER, the
 * front library of an API table for it. */
#include <grapnel/api_table.h>

#define BENCH_API(X, X_VOID) X(int, target, (int value), (value))

#if defined(FORWARDER)
GRAPNEL_API_FRONT(bench, BENCH_API)
#elif defined(WRAPPER)
GRAPNEL_API_DECLARE(bench, BENCH_API)

static int (*next)(int);

int target(int value)
{
    return next(value) + 1;
}

__attribute__((constructor)) static void start(void)
{
    next = (int (*)(int))dlsym(RTLD_NEXT, "target");
}
#else
GRAPNEL_API_DECLARE(bench, BENCH_API)
GRAPNEL_API_DECLARE_IMPL(BENCH_API)

int target(int value)
{
    return value * 1000003 + 12345;
}

int targetImpl(int value) __attribute__((alias("target")));
#endif
