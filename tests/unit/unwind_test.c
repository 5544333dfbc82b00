/* Holds grapnel_backtrace to glibc's backtrace. It needs no test library, so that it builds for every CPU.
 * Its arguments are pairs of builds of unwind_plugin.c. */
#include <grapnel/unwind.h>

#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>

#define NOINLINE __attribute__((noinline))
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

enum {
    DEPTH = 400,
    STACK_SIZE = 256 << 10
};

static atomic_int checks, failures;
static char **plugins;

static void check(bool holds)
{
    checks++;
    failures += !holds;
}

/* Twice, since the second walk goes by what the first has cached. */
static NOINLINE void compare(void)
{
    void *theirs[DEPTH];
    size_t count = (size_t)backtrace(theirs, DEPTH);
    for (int round = 0; round < 2; round++) {
        void *ours[DEPTH];
        check(count > 1 && grapnel_backtrace(ours, DEPTH) == count &&
              memcmp(ours + 1, theirs + 1, (count - 1) * sizeof *ours) == 0);
    }
}

static NOINLINE void descend(unsigned path, int levels);

static NOINLINE void plain_frame(unsigned path, int levels)
{
    descend(path, levels);
    KEEP(0);
}

static NOINLINE void variable_frame(unsigned path, int levels)
{
    char *bytes = alloca(path % 200 + 1);
    descend(path, levels);
    KEEP(bytes);
}

static NOINLINE void realigned_frame(unsigned path, int levels)
{
    _Alignas(256) char aligned[8];
    char *bytes = alloca(path % 200 + 1);
    descend(path, levels);
    KEEP(aligned);
    KEEP(bytes);
}

static NOINLINE void descend(unsigned path, int levels)
{
    static void (*const kinds[])(unsigned, int) = {plain_frame, plain_frame, variable_frame, realigned_frame};
    if (levels == 0)
        compare();
    else
        kinds[path >> 16 & 3](path * 1103515245 + 12345, levels - 1);
    KEEP(0);
}

static void random_stacks(void)
{
    for (unsigned seed = 0; seed < 200; seed++)
        descend(seed * 2654435761U, (int)(seed % 60));
}

static void hundreds_of_frames(void)
{
    descend(1, DEPTH / 2 - 10);
}

static void frame_larger_than_16_bits(void)
{
    char large[200000];
    compare();
    KEEP(large);
}

static int compare_in_callback(const void *left, const void *right)
{
    compare();
    return *(const int *)left - *(const int *)right;
}

static void through_libc(void)
{
    int numbers[] = {5, 3, 8, 1, 9, 2};
    qsort(numbers, 6, sizeof *numbers, compare_in_callback);
}

static jmp_buf escape;

static NOINLINE _Noreturn void never_return(void)
{
    compare();
    longjmp(escape, 1);
}

static NOINLINE void end_in_a_call(void)
{
    never_return();
}

static void call_as_last_instruction(void)
{
    if (!setjmp(escape))
        end_in_a_call();
}

static void capacity_is_respected(void)
{
    void *all[DEPTH];
    check(grapnel_backtrace(NULL, 0) == 0);
    for (size_t capacity = 1, count = grapnel_backtrace(all, DEPTH); capacity <= count; capacity++) {
        void *some[DEPTH] = {0};
        check(grapnel_backtrace(some, capacity) == capacity && !some[capacity] &&
              memcmp(some + 1, all + 1, (capacity - 1) * sizeof *all) == 0);
    }
}

static void *in_thread(void *unused)
{
    random_stacks();
    return unused;
}

static void several_threads(void)
{
    pthread_t threads[4];
    for (size_t i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, in_thread, NULL);
    for (size_t i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

/* glibc's stack begins with the handler and the trampoline. */
static inline __attribute__((always_inline)) void compare_from(void *context)
{
    void *theirs[DEPTH];
    size_t count = (size_t)backtrace(theirs, DEPTH) - 2;
    for (int round = 0; round < 2; round++) {
        void *ours[DEPTH];
        enum grapnel_walk_end end;
        check(grapnel_backtrace_from(ours, DEPTH, context, &end) == count && end == GRAPNEL_WALK_COMPLETE &&
              memcmp(ours, theirs + 2, count * sizeof *ours) == 0);
        check(grapnel_backtrace_from(ours, 1, context, &end) == 1 && end == GRAPNEL_WALK_FULL);
    }
}

static void handle(int signal, void (*handler)(int, siginfo_t *, void *), int flags)
{
    sigaction(signal, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags}, NULL);
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
    (void)info;
    int saved = errno;
    errno = 1234;
    if (signal == SIGUSR1)
        raise(SIGUSR2);
    compare();
    compare_from(context);
    check(errno == 1234);
    errno = saved;
}

static void *new_stack(void)
{
    return mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void nested_signals_on_two_stacks(void)
{
    sigaltstack(&(stack_t){.ss_sp = new_stack(), .ss_size = STACK_SIZE}, NULL);
    handle(SIGUSR1, on_signal, 0);
    handle(SIGUSR2, on_signal, SA_ONSTACK);
    raise(SIGUSR1);
}

static NOINLINE int busy(int levels)
{
    volatile int scratch[4] = {levels};
    return levels ? busy(levels - 1) + scratch[0] : 0;
}

static void interrupted_anywhere(void)
{
    handle(SIGALRM, on_signal, 0);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
    for (int goal = checks + 1400; checks < goal;)
        KEEP(busy(10));
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

static void run_on_stack(void *stack, void (*work)(void))
{
    ucontext_t back;
    ucontext_t there;
    getcontext(&there);
    there.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
    there.uc_link = &back;
    makecontext(&there, work, 0);
    swapcontext(&back, &there);
}

static void coroutine(void)
{
    run_on_stack(new_stack(), random_stacks);
}

static void other_library_at_the_same_address(void)
{
    void *previous = NULL;
    int reuses = 0;
    for (int i = 0; plugins[i / 6 * 2]; i++) {
        void *library = dlopen(plugins[i / 6 * 2 + i % 2], RTLD_NOW);
        void *entry = dlsym(library, "call_back");
        ((void (*)(void (*)(void)))entry)(compare);
        reuses += entry == previous;
        previous = entry;
        dlclose(library);
    }
    /* QEMU never reuses an address. */
    check(reuses > 0 || getenv("EMULATED"));
}

static uintptr_t noise;

/* Overwrites the callers' frames, saved frame pointers and return addresses included, and then mends them. */
static NOINLINE void walk_smashed(uintptr_t *top)
{
    static uintptr_t saved[DEPTH];
    static uintptr_t *bottom;
    static size_t words;
    static void *addresses[DEPTH];
    bottom = __builtin_frame_address(0);
    words = (size_t)(top - bottom) < DEPTH ? (size_t)(top - bottom) : DEPTH;
    size_t whole = grapnel_backtrace(addresses, DEPTH);
    for (size_t i = 0; i < words; i++) {
        saved[i] = ((volatile uintptr_t *)bottom)[i];
        noise = noise * 6364136223846793005 + 1442695040888963407;
        const uintptr_t choices[] = {saved[i], noise, (uintptr_t)addresses[(noise >> 40) % whole],
                                     (uintptr_t)bottom + (noise >> 44) * 8};
        if (i < 2 || i > 24) /* between the two may lie our own locals */
            ((volatile uintptr_t *)bottom)[i] = choices[noise >> 62];
    }
    size_t count = grapnel_backtrace(addresses, DEPTH);
    for (size_t i = 0; i < words; i++)
        if (i < 2 || i > 24)
            ((volatile uintptr_t *)bottom)[i] = saved[i];
    check(count >= 1 && count <= DEPTH);
}

static NOINLINE void descend_to_smash(uintptr_t *top, int levels)
{
    char *bytes = alloca((size_t)levels + 1);
    if (levels)
        descend_to_smash(top, levels - 1);
    else
        walk_smashed(top);
    KEEP(bytes);
}

static void smashed_stack_never_faults(void)
{
    for (int i = 0; i < 2000; i++)
        descend_to_smash(__builtin_frame_address(0), 20);
}

/* Walks with one word of its frame record replaced: 0 is the caller's frame pointer, and 1 the return address. */
static NOINLINE size_t walk_with(size_t word, uintptr_t value, enum grapnel_walk_end *end)
{
    void *addresses[DEPTH];
    volatile uintptr_t *record = __builtin_frame_address(0);
    uintptr_t saved = record[word];
    record[word] = value;
    size_t count = grapnel_backtrace_from(addresses, DEPTH, NULL, end);
    record[word] = saved;
    return count;
}

static void end_of_walk_has_its_reason(void)
{
    void *addresses[DEPTH];
    enum grapnel_walk_end end;
    check(grapnel_backtrace_from(addresses, DEPTH, NULL, &end) > 2 && end == GRAPNEL_WALK_COMPLETE);
    check(grapnel_backtrace_from(addresses, 2, NULL, &end) == 2 && end == GRAPNEL_WALK_FULL);
    check(walk_with(1, 0, &end) == 1 && end == GRAPNEL_WALK_NULL_RETURN);
    check(walk_with(1, 0x414141414141, &end) == 1 && end == GRAPNEL_WALK_BAD_STACK);
}

/* As the guard of a coroutine's stack in a static array. It is large enough for any size of page. */
static void *protected_page_of_this_module(void)
{
    static char area[3 << 16];
    char *page = area + -(uintptr_t)area % (1 << 16);
    check(mprotect(page, 1 << 16, PROT_NONE) == 0);
    return page + 64;
}

static void return_address_in_a_protected_page(void)
{
    enum grapnel_walk_end end;
    check(walk_with(1, (uintptr_t)protected_page_of_this_module(), &end) == 1 && end == GRAPNEL_WALK_BAD_STACK);
}

static uintptr_t freed_stack;

static void walk_into_freed_stack(void)
{
    enum grapnel_walk_end end;
    char *bytes = alloca(freed_stack % 7 + 1); /* so that this frame is found by its frame pointer */
    check(walk_with(0, freed_stack, &end) == 2 && end == GRAPNEL_WALK_BAD_STACK);
    KEEP(bytes);
}

static void *free_a_coroutine_stack(void *stack)
{
    run_on_stack(stack, compare);
    munmap(stack, STACK_SIZE);
    freed_stack = (uintptr_t)stack + STACK_SIZE / 2;
    walk_into_freed_stack();
    return NULL;
}

static void freed_stack_right_below_a_thread_with_no_guard(void)
{
    char *both = mmap(NULL, 2 * STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, both + STACK_SIZE, STACK_SIZE);
    pthread_t thread;
    pthread_create(&thread, &attributes, free_a_coroutine_stack, both);
    pthread_join(thread, NULL);
}

static sigjmp_buf recovery;
static void *at_fault[DEPTH];
static size_t count_at_fault;

static void on_fault(int signal, siginfo_t *info, void *context)
{
    (void)info;
    count_at_fault = grapnel_backtrace_from(at_fault, DEPTH, context, NULL);
    siglongjmp(recovery, signal);
}

static NOINLINE void call_wildly(void *target)
{
    void *callers[DEPTH];
    size_t count = (size_t)backtrace(callers, DEPTH);
    if (!sigsetjmp(recovery, true))
        ((void (*)(void))target)(); /* NOLINT(clang-analyzer-core.CallAndMessage) */
    check(count_at_fault == count + 1 && at_fault[0] == target &&
          memcmp(at_fault + 2, callers + 1, (count - 1) * sizeof *callers) == 0);
}

static void calls_through_wild_pointers(void)
{
    static uint32_t data[4] = {0x58585858, 0xc3c3c3c3};
    void *const targets[] = {NULL, (void *)0x123450, data, new_stack(), protected_page_of_this_module()};
    handle(SIGSEGV, on_fault, 0);
    for (size_t i = 0; i < sizeof targets / sizeof *targets; i++)
        call_wildly(targets[i]);
    signal(SIGSEGV, SIG_DFL);
}

#define TEST(name)                                                                                                     \
    {                                                                                                                  \
#name, name                                                                                                    \
    }

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } tests[] = {
        TEST(nested_signals_on_two_stacks), /* first, so that the very first call is in a handler */
        TEST(random_stacks),
        TEST(hundreds_of_frames),
        TEST(frame_larger_than_16_bits),
        TEST(through_libc),
        TEST(call_as_last_instruction),
        TEST(capacity_is_respected),
        TEST(several_threads),
        TEST(interrupted_anywhere),
        TEST(coroutine),
        TEST(other_library_at_the_same_address),
        TEST(smashed_stack_never_faults),
        TEST(end_of_walk_has_its_reason),
        TEST(return_address_in_a_protected_page),
        TEST(freed_stack_right_below_a_thread_with_no_guard),
        TEST(calls_through_wild_pointers),
    };
    if (count < 3)
        return 2;
    plugins = arguments + 1;
    backtrace((void *[1]){0}, 1); /* glibc's first call is not signal-safe */
    int failed = 0;
    for (size_t i = 0; i < sizeof tests / sizeof *tests; i++) {
        checks = failures = 0;
        tests[i].run();
        bool passed = checks > 0 && failures == 0;
        printf("%s %s: %d of %d checks failed\n", passed ? "ok    " : "FAILED", tests[i].name, failures, checks);
        fflush(stdout);
        failed += !passed;
    }
    return failed != 0;
}
