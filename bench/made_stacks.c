/* Times one unwinder (see unwinders.h) on stacks that are made for it, and prints nanoseconds per stack.
 * It fails unless a last stack, which is not timed, agrees with grapnel's.
 *
 *     made_stacks UNWINDER repeated|random|first */
#include "unwinders.h"

#include <stdio.h>

#define NOINLINE __attribute__((noinline))

enum {
    LEVELS = 32,
    ROUNDS = 100000
};

static unwinder *unwind;
static uint64_t ticks, noise;
static int repeats = 1;
static bool is_checking, agrees;

static NOINLINE void capture(void)
{
    void *addresses[DEPTH];
    if (is_checking) {
        agrees = agrees_with_grapnel(addresses, unwind(addresses, DEPTH));
        return;
    }
    uint64_t before = read_ticks();
    for (int i = 0; i < repeats; i++)
        unwind(addresses, DEPTH);
    ticks += read_ticks() - before;
}

typedef void level(int levels);
static level *const functions[256];

/* Each calls any other at random, so no frame says anything about its caller. */
#define FUNCTION(id)                                                                                                   \
    static void function_##id(int levels)                                                                              \
    {                                                                                                                  \
        char frame[0x##id % 11 * 16 + 8];                                                                              \
        noise = noise * 6364136223846793005 + 1442695040888963407;                                                     \
        if (levels)                                                                                                    \
            functions[noise >> 56](levels - 1);                                                                        \
        else                                                                                                           \
            capture();                                                                                                 \
        __asm__ volatile("" : : "r"(frame), "i"(0x##id) : "memory");                                                   \
    }
#define ADDRESS(id) function_##id,
#define FOUR(each, high, a, b, c, d) each(high##a) each(high##b) each(high##c) each(high##d)
#define SIXTEEN(each, high)                                                                                            \
    FOUR(each, high, 0, 1, 2, 3) FOUR(each, high, 4, 5, 6, 7) FOUR(each, high, 8, 9, a, b) FOUR(each, high, c, d, e, f)
#define QUARTER(each, a, b, c, d) SIXTEEN(each, a) SIXTEEN(each, b) SIXTEEN(each, c) SIXTEEN(each, d)
#define ALL(each)                                                                                                      \
    QUARTER(each, 0, 1, 2, 3) QUARTER(each, 4, 5, 6, 7) QUARTER(each, 8, 9, a, b) QUARTER(each, c, d, e, f)

ALL(FUNCTION)
static level *const functions[256] = {ALL(ADDRESS)};

int main(int count, char **arguments)
{
    if (count != 3)
        return 2;
    unwind = unwinder_named(arguments[1]);
    repeats = strcmp(arguments[2], "repeated") == 0 ? ROUNDS : 1;
    int rounds = strcmp(arguments[2], "random") == 0 ? ROUNDS : 1;
    struct moment start = moment_now();
    for (int i = 0; i < rounds; i++)
        functions[noise >> 56](LEVELS - 1);
    printf("%f\n", nanoseconds_of(ticks, start) / rounds / repeats);
    is_checking = true;
    functions[noise >> 56](LEVELS - 1);
    return !agrees && unwind != with_nothing;
}
