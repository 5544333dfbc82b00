/* small_calls call|library|clock COUNT   nanoseconds for each of COUNT calls of a small function, calls of one in libc,
 *                                        or pairs of readings of the clock that a tracer uses */
#include "clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <x86intrin.h>

static volatile unsigned long sink;

__attribute__((weak, noinline)) void small(void);
void small(void)
{
    sink++;
}

int main(int count, char **arguments)
{
    if (count < 3)
        return 2;
    long calls = strtol(arguments[2], NULL, 10);
    int kind = strcmp(arguments[1], "call") == 0 ? 0 : strcmp(arguments[1], "library") == 0 ? 1 : 2;
    double start = now();
    for (long i = 0; kind == 0 && i < calls; i++)
        small();
    for (long i = 0; kind == 1 && i < calls; i++)
        sink += (unsigned long)strtol("", NULL, 10);
    for (long i = 0; kind == 2 && i < calls; i++)
        sink = __rdtsc() - __rdtsc(); /* NOLINT(misc-redundant-expression) */
    printf("%f\n", (now() - start) / (double)calls);
    return 0;
}
