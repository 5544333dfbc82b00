/* Preloaded into a real program, captures stacks with the unwinder that UNWINDER names (see unwinders.h): at every
 * malloc, or with UNWIND_ON=timer in a signal handler every 100 microseconds, as a profiler does. There
 * "grapnel-context" and "libunwind-steps", which start from the signal's context, are contenders too. With UNWIND_CHECK
 * set, each stack is compared with grapnel's. "compare" holds grapnel's stacks at each malloc to glibc's.
 * At exit it appends "CALLS FRAMES NANOSECONDS DIFFERENCES" to the file UNWIND_RESULTS. */
#include "unwinders.h"

#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>

extern void *libc_malloc(size_t size) __asm__("__libc_malloc");

static unwinder *unwind;
static bool is_on_malloc, is_checking;
static _Atomic uint64_t calls, frames, ticks, differences;
static struct moment start_moment;
static __attribute__((tls_model("initial-exec"))) _Thread_local bool is_inside;
static __attribute__((tls_model("initial-exec"))) _Thread_local void *signal_context;

static int with_grapnel_from_context(void **addresses, int capacity)
{
    return (int)grapnel_backtrace_from(addresses, (size_t)capacity, signal_context, NULL);
}

static int (*init_cursor)(void *cursor, void *context, int flags);
static int (*step_cursor)(void *cursor);
static int (*read_register)(void *cursor, int number, void **value);

/* libunwind 1.6's only way to start from a context. The numbers are its header's. */
static int with_libunwind_steps(void **addresses, int capacity)
{
    const int is_signal_frame = 1;
    const int pc = 16;
    uint64_t cursor[127];
    int count = 0;
    init_cursor(cursor, signal_context, is_signal_frame);
    do
        read_register(cursor, pc, &addresses[count++]);
    while (count < capacity && step_cursor(cursor) > 0);
    return count;
}

static int with_comparison(void **addresses, int capacity)
{
    void *theirs[DEPTH];
    size_t count = grapnel_backtrace(addresses, (size_t)capacity);
    /* The first address of each is that of its own call. */
    differences += count != (size_t)backtrace(theirs, DEPTH) ||
                   memcmp(addresses + 1, theirs + 1, (count - 1) * sizeof *theirs) != 0;
    return (int)count;
}

static void measure(void)
{
    if (is_inside)
        return;
    is_inside = true;
    void *addresses[DEPTH];
    uint64_t before = read_ticks();
    int count = unwind(addresses, DEPTH);
    ticks += read_ticks() - before;
    frames += (uint64_t)count;
    calls++;
    if (is_checking)
        differences += !agrees_with_grapnel(addresses, count);
    is_inside = false;
}

void *malloc(size_t size)
{
    if (is_on_malloc)
        measure();
    return libc_malloc(size);
}

static void on_tick(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    (void)info;
    signal_context = context;
    measure();
}

/* The profiling timer cannot tick faster than the scheduler, which would give too few samples. */
static void start_timer(const char *name)
{
    unwind((void *[1]){0}, 1); /* libunwind's first call allocates */
    if (strcmp(name, "grapnel-context") == 0) {
        unwind = with_grapnel_from_context;
    } else if (strcmp(name, "libunwind-steps") == 0) {
        init_cursor = libunwind_function("_ULx86_64_init_local2");
        step_cursor = libunwind_function("_ULx86_64_step");
        read_register = libunwind_function("_ULx86_64_get_reg");
        unwind = with_libunwind_steps;
    }
    sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO | SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
}

__attribute__((constructor)) static void start(void)
{
    const char *name = getenv("UNWINDER");
    const char *event = getenv("UNWIND_ON");
    if (!name)
        return;
    backtrace((void *[1]){0}, 1); /* its first call loads libgcc */
    is_checking = getenv("UNWIND_CHECK") != NULL;
    start_moment = moment_now();
    unwind = strcmp(name, "compare") == 0 ? with_comparison : unwinder_named(name);
    is_on_malloc = !event || strcmp(event, "timer") != 0;
    if (!is_on_malloc)
        start_timer(name);
}

__attribute__((destructor)) static void finish(void)
{
    const char *path = getenv("UNWIND_RESULTS");
    is_inside = true;
    FILE *file = path ? fopen(path, "a") : NULL;
    if (!file)
        return;
    fprintf(file, "%lu %lu %.0f %lu\n", calls, frames, nanoseconds_of(ticks, start_moment), differences);
    fclose(file);
}
