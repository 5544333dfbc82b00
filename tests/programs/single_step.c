/* Single-steps real code on x86-64, and takes the stack at every instruction. It must be the one that the calls and
 * returns so far have built. It must also be libgcc's, wherever that has CFI all the way.
 * Prints "STEPS WRONG AGREEING-WITH-LIBGCC". */
#include "scenario.h"

#include <grapnel/hook.h>
#include <grapnel/unwind.h>

#include <alloca.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <regex.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>

#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

enum {
    DEPTH = 128,
    TRAP_FLAG = 0x100,
    LONGEST_CALL = 15,
    TRAMPOLINE_SIZE = 9,
    STACK_SIZE = 256 << 10
};

/* The calls that are under way on one stack, outermost first. */
struct shadow {
    size_t count;
    void *returns[DEPTH];
    uintptr_t slots[DEPTH];
    uintptr_t last_pc, last_sp;
    volatile bool is_ready;
};

static char coroutine_stack[STACK_SIZE];
static struct shadow shadows[2];
static long steps, wrong, agreeing;
static bool asks_libgcc = true;
static uintptr_t trampoline;
static volatile size_t calls_at_setjmp; /* while a longjmp is under way */

static void add_call(struct shadow *shadow, void *return_address, uintptr_t slot)
{
    shadow->returns[shadow->count] = return_address;
    shadow->slots[shadow->count++] = slot;
}

static struct shadow *shadow_at(uintptr_t sp)
{
    return &shadows[sp - (uintptr_t)coroutine_stack < STACK_SIZE];
}

static void follow(struct shadow *shadow, uintptr_t pc, uintptr_t sp)
{
    /* swapcontext comes to a stack just above the return address, and pushes that again. */
    static const struct shadow *last;
    if (shadow != last)
        shadow->last_sp = sp;
    last = shadow;
    while (shadow->count && shadow->slots[shadow->count - 1] < sp &&
           shadow->slots[shadow->count - 1] >= shadow->last_sp)
        shadow->count--;
    if (trampoline && shadow->last_pc - trampoline < TRAMPOLINE_SIZE && pc - trampoline >= TRAMPOLINE_SIZE)
        shadow->count--;
    uintptr_t top = *(uintptr_t *)sp;
    if (sp == shadow->last_sp - sizeof top && top - shadow->last_pc - 1 < LONGEST_CALL &&
        pc - shadow->last_pc > top - shadow->last_pc)
        add_call(shadow, (void *)top, sp);
    shadow->last_pc = pc;
    shadow->last_sp = sp;
}

static bool has_callers(void **callers, size_t count, const struct shadow *shadow, size_t call_count)
{
    for (size_t i = 0; i < count && count == call_count; i++)
        if (callers[i] != shadow->returns[count - 1 - i])
            return false;
    return count == call_count;
}

/* Towards its end, longjmp is a second return from setjmp. */
static bool is_shadowed(const struct shadow *shadow, void **stack, size_t count)
{
    return has_callers(stack + 1, count - 1, shadow, shadow->count) ||
           (calls_at_setjmp && has_callers(stack + 2, count - 2, shadow, calls_at_setjmp));
}

static bool ends_with(void **stack, size_t count, void **end, size_t end_count)
{
    return count >= end_count && memcmp(stack + count - end_count, end, end_count * sizeof *end) == 0;
}

static void on_step(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    (void)info;
    const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    struct shadow *shadow = shadow_at((uintptr_t)registers[REG_RSP]);
    if (!shadow->is_ready)
        return;
    follow(shadow, (uintptr_t)registers[REG_RIP], (uintptr_t)registers[REG_RSP]);

    void *ours[DEPTH];
    void *through_handler[DEPTH];
    void *theirs[DEPTH];
    enum grapnel_walk_end end;
    size_t count = grapnel_backtrace_from(ours, DEPTH, context, &end);
    /* These two begin with this handler and the trampoline. */
    bool forms_agree =
        grapnel_backtrace(through_handler, DEPTH) == count + 2 && ends_with(through_handler, count + 2, ours, count);
    size_t their_count = asks_libgcc ? (size_t)backtrace(theirs, DEPTH) : 0;
    bool libgcc_knows = their_count && theirs[their_count - 1] == shadow->returns[0];
    bool is_libgccs = their_count == count + 2 && ends_with(theirs, count + 2, ours, count);
    steps++;
    agreeing += is_libgccs;
    if (forms_agree && end == GRAPNEL_WALK_COMPLETE && ours[0] == (void *)registers[REG_RIP] &&
        is_shadowed(shadow, ours, count) && (is_libgccs || !libgcc_knows))
        return;
    if (wrong++ < 10) {
        dprintf(STDERR_FILENO, "%zu frames for %zu: %s\n", count, shadow->count + 1, grapnel_walk_end_text(end));
        backtrace_symbols_fd(ours, count < 3 ? (int)count : 3, STDERR_FILENO);
    }
}

__attribute__((naked)) static void set_flags(__attribute__((unused)) long flags)
{
    __asm__("push %rdi; .cfi_adjust_cfa_offset 8; popf; .cfi_adjust_cfa_offset -8; ret");
}

static NOINLINE void step_through(void (*work)(void))
{
    void *stack[DEPTH];
    struct shadow *shadow = shadow_at((uintptr_t)stack);
    for (int i = backtrace(stack, DEPTH) - 1; i > 0; i--)
        add_call(shadow, stack[i], UINTPTR_MAX);
    shadow->is_ready = true;
    set_flags(TRAP_FLAG);
    work();
    shadow->is_ready = false;
    set_flags(0);
}

static int by_value(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

/* Each first call goes through the PLT and the lazy resolver. The clock is in the vDSO. */
static void libc(void)
{
    int numbers[] = {5, 3, 8, 1, 9, 2};
    qsort(numbers, 6, sizeof *numbers, by_value);
    char text[99];
    snprintf(text, sizeof text, "%d %g %s", numbers[0], strtod("2.5e-7", NULL), "text");
    struct timespec time;
    MUST(clock_gettime(CLOCK_MONOTONIC, &time) == 0);
    regex_t pattern;
    MUST(regcomp(&pattern, "t[a-z]+t", REG_EXTENDED) == 0 && regexec(&pattern, text, 0, NULL, 0) == 0);
    regfree(&pattern);
}

static jmp_buf escape;

static NOINLINE _Noreturn void never_return(void)
{
    calls_at_setjmp = shadows->count - 1;
    longjmp(escape, 1);
}

static NOINLINE void realigned(size_t size)
{
    _Alignas(256) char aligned[8];
    KEEP(aligned);
    KEEP(alloca(size + 1));
    if (size > 1)
        realigned(size / 8);
    else if (!setjmp(escape))
        never_return();
    calls_at_setjmp = 0;
    KEEP(aligned);
}

static void frames(void)
{
    char large[200000];
    KEEP(large);
    realigned(500);
    KEEP(large);
}

static void stepped_handler(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    (void)info;
    trampoline = (uintptr_t)__builtin_return_address(0);
    add_call(shadows, (void *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP], UINTPTR_MAX);
    add_call(shadows, (void *)trampoline, (uintptr_t)context - sizeof trampoline);
    set_flags(TRAP_FLAG);
    frames();
}

static void signals(void)
{
    static char alternate[2 * STACK_SIZE];
    MUST(sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL) == 0);
    for (int flags = 0; flags <= SA_ONSTACK; flags += SA_ONSTACK) {
        struct sigaction action = {.sa_sigaction = stepped_handler, .sa_flags = SA_SIGINFO | flags};
        MUST(sigaction(SIGUSR1, &action, NULL) == 0);
        raise(SIGUSR1);
    }
}

/* The loader, and _init, _fini and the crt helpers of each library. */
static void libraries(void)
{
    for (char **path = scenario_arguments; *path; path++) {
        void *library = dlopen(*path, RTLD_LAZY);
        MUST(library != NULL);
        ((void (*)(void (*)(void)))dlsym(library, "call_back"))(frames);
        dlclose(library);
    }
}

static ucontext_t here, there;

static void yield_forever(void)
{
    for (;;)
        swapcontext(&there, &here);
}

static void run_coroutine(void)
{
    step_through(yield_forever);
    KEEP(0);
}

static void coroutines(void)
{
    asks_libgcc = false;
    getcontext(&there);
    there.uc_stack = (stack_t){.ss_sp = coroutine_stack, .ss_size = STACK_SIZE};
    makecontext(&there, run_coroutine, 0);
    for (int i = 0; i < 3; i++)
        MUST(swapcontext(&here, &there) == 0);
}

static void generated_code(void)
{
    const char code[] = "\x55\x48\x89\xe5"     /* push %rbp; mov %rsp, %rbp */
                        "\x53\x48\x83\xec\x18" /* push %rbx; sub $24, %rsp */
                        "\xbb\x02\0\0\0"       /* mov $2, %ebx */
                        "\x48\x89\x3c\x24"     /* mov %rdi, (%rsp) */
                        "\xff\x14\x24"         /* 1: call *(%rsp) */
                        "\xff\xcb\x75\xf9"     /* dec %ebx; jnz 1b */
                        "\x48\x8b\x5d\xf8\xc9\xc3" /* mov -8(%rbp), %rbx; leave; ret */;
    void *page = mmap(NULL, sizeof code, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    MUST(mprotect(page, sizeof code, PROT_READ | PROT_EXEC) == 0);
    ((void (*)(void (*)(void)))page)(frames);
}

static int (*next_regcomp)(regex_t *, const char *, int);

static int my_regcomp(regex_t *pattern, const char *text, int flags)
{
    MUST(next_regcomp(pattern, text, flags) == 0);
    return 0;
}

static void hooked(void)
{
    regex_t pattern;
    MUST(regcomp(&pattern, "a", 0) == 0);
    regfree(&pattern);
}

int main(int count, char **arguments)
{
    static const struct scenario scenarios[] = {
        SCENARIO(libc),           SCENARIO(frames), SCENARIO(signals),    SCENARIO(libraries),
        SCENARIO(generated_code), SCENARIO(hooked), SCENARIO(coroutines), {0}};
    const struct scenario *scenario = scenarios;
    while (count > 1 && scenario->name && strcmp(scenario->name, arguments[1]) != 0)
        scenario++;
    MUST(scenario->name != NULL);
    scenario_arguments = arguments + 2;
    if (scenario->run == hooked) {
        struct grapnel_hook hook = GRAPNEL_HOOK("regcomp", my_regcomp, &next_regcomp, .flags = GRAPNEL_HOOK_ENTRY);
        struct grapnel_hook_group *group;
        MUST(grapnel_hook_install(&hook, 1, &group, NULL) == GRAPNEL_OK);
    }
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
    step_through(scenario->run);
    printf("%ld %ld %ld\n", steps, wrong, agreeing);
    return 0;
}
