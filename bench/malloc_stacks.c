/* Preloaded into a real program, captures the stack of every malloc with the unwinder that UNWINDER names: grapnel,
 * libunwind, glibc or none. With "compare" it holds grapnel's stacks to glibc's instead of timing them.
 * At exit it appends "CALLS FRAMES NANOSECONDS DIFFERENCES" to the file UNWIND_RESULTS. */
#include "clock.h"

#include <grapnel/unwind.h>

#include <dlfcn.h>
#include <execinfo.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <x86intrin.h>

enum {
    DEPTH = 512
};

extern void *libc_malloc(size_t size) __asm__("__libc_malloc");

typedef int unwinder(void **addresses, int capacity);

static unwinder *unwind;
static bool compares;
static _Atomic uint64_t calls, frames, ticks, differences;
static uint64_t start_ticks;
static double start_time;
static __attribute__((tls_model("initial-exec"))) _Thread_local bool is_inside;

static int with_grapnel(void **addresses, int capacity)
{
    return (int)grapnel_backtrace(addresses, (size_t)capacity);
}

static int with_nothing(void **addresses, int capacity)
{
    (void)addresses;
    (void)capacity;
    return 0;
}

static uint64_t read_ticks(void)
{
    _mm_lfence();
    uint64_t value = __rdtsc();
    _mm_lfence();
    return value;
}

static void compare(void)
{
    void *ours[DEPTH];
    void *theirs[DEPTH];
    size_t count = grapnel_backtrace(ours, DEPTH);
    /* The first address of each is that of its own call. */
    differences +=
        count != (size_t)backtrace(theirs, DEPTH) || memcmp(ours + 1, theirs + 1, (count - 1) * sizeof *ours) != 0;
    frames += count;
}

static void measure(void)
{
    void *addresses[DEPTH];
    uint64_t before = read_ticks();
    int count = unwind(addresses, DEPTH);
    ticks += read_ticks() - before;
    frames += (uint64_t)count;
}

void *malloc(size_t size)
{
    if (unwind && !is_inside) {
        is_inside = true;
        calls++;
        if (compares)
            compare();
        else
            measure();
        is_inside = false;
    }
    return libc_malloc(size);
}

__attribute__((constructor)) static void start(void)
{
    const char *name = getenv("UNWINDER");
    if (!name)
        return;
    backtrace((void *[1]){0}, 1); /* its first call loads libgcc */
    start_time = now();
    start_ticks = read_ticks();
    compares = strcmp(name, "compare") == 0;
    /* Not linked: it would take the place of the program's own exception handling. */
    unwind = !strcmp(name, "libunwind") ? (unwinder *)dlsym(dlopen("libunwind.so.8", RTLD_NOW), "unw_backtrace")
             : !strcmp(name, "glibc")   ? backtrace
             : !strcmp(name, "none")    ? with_nothing
                                        : with_grapnel;
}

__attribute__((destructor)) static void finish(void)
{
    const char *path = getenv("UNWIND_RESULTS");
    unwind = NULL;
    FILE *file = path ? fopen(path, "a") : NULL;
    if (!file)
        return;
    double tick = (now() - start_time) / (double)(read_ticks() - start_ticks);
    fprintf(file, "%lu %lu %.0f %lu\n", calls, frames, (double)ticks * tick, differences);
    fclose(file);
}
