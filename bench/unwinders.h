/* The contenders of the unwinding benchmarks, and a clock fine enough for one stack. */
#pragma once

#include "clock.h"

#include <grapnel/unwind.h>

#include <dlfcn.h>
#include <execinfo.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <x86intrin.h>

enum {
    DEPTH = 512
};

typedef int unwinder(void **addresses, int capacity);

static inline int with_grapnel(void **addresses, int capacity)
{
    return (int)grapnel_backtrace(addresses, (size_t)capacity);
}

static inline int with_nothing(void **addresses, int capacity)
{
    (void)addresses;
    (void)capacity;
    return 0;
}

/* Not linked: it would take the place of the program's own exception handling. */
static inline void *libunwind_function(const char *name)
{
    return dlsym(dlopen("libunwind.so.8", RTLD_NOW), name);
}

/* grapnel, libunwind, glibc or none. */
static inline unwinder *unwinder_named(const char *name)
{
    return !strcmp(name, "libunwind") ? (unwinder *)libunwind_function("unw_backtrace")
           : !strcmp(name, "glibc")   ? backtrace
           : !strcmp(name, "none")    ? with_nothing
                                      : with_grapnel;
}

/* Contenders start at different frames of the benchmark's own, so the innermost few are not compared.
 * glibc cannot be the yardstick: at an instruction whose rules are wrong, it faults. */
static inline bool agrees_with_grapnel(void *const *addresses, int count)
{
    const int own_frames = 4;
    void *theirs[DEPTH];
    int their_count = with_grapnel(theirs, DEPTH);
    int shared = their_count > own_frames ? their_count - own_frames : 0;
    return count >= shared && count <= their_count + 1 &&
           memcmp(addresses + count - shared, theirs + their_count - shared, (size_t)shared * sizeof *theirs) == 0;
}

static inline uint64_t read_ticks(void)
{
    _mm_lfence();
    uint64_t value = __rdtsc();
    _mm_lfence();
    return value;
}

struct moment {
    double time;
    uint64_t ticks;
};

static inline struct moment moment_now(void)
{
    now(); /* the first reading takes page faults */
    return (struct moment){now(), read_ticks()};
}

/* At the rate that the clock has had since `start`. */
static inline double nanoseconds_of(uint64_t ticks, struct moment start)
{
    struct moment end = moment_now();
    return (double)ticks * (end.time - start.time) / (double)(end.ticks - start.ticks);
}
