/* What tracing could do harm to, or count wrongly. The first argument picks one. */
#include <execinfo.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

/* Exported and weak, so that neither compiler inlines, clones or folds it. */
#define TRACED(type, name, ...)                                                                                        \
    __attribute__((weak, noinline)) type name(__VA_ARGS__);                                                            \
    type name(__VA_ARGS__)
#define NOT_A_TAIL_CALL() __asm__ volatile("" ::: "memory")

static volatile long leaves, inners, handled;

TRACED(void, leaf, void)
{
    leaves++;
}

TRACED(void, inner, void)
{
    inners++;
}

/* Each of these three counts the zeros before a 1, in a loop that begins at its second instruction. */
TRACED(int, computed_goto, const unsigned char *steps)
{
    static void *const labels[] = {&&again, &&done};
    int count = 0;
again:
    count++;
    goto *labels[*steps++];
done:
    return count - 1;
}

TRACED(int, goto_by_difference, const unsigned char *steps)
{
    static const int distances[] = {(int)((char *)&&again - (char *)&&done), 0};
    int count = 0;
again:
    count++;
    goto *((char *)&&done + distances[*steps++]);
done:
    return count - 1;
}

TRACED(int, switch_in_loop, const unsigned char *steps)
{
    for (int count = 0;;) {
        count++;
    again:
        switch (*steps++) {
        case 0:
            continue;
        case 1:
            return count - 1;
        case 2:
            count *= 3;
            goto again;
        case 3:
            count ^= 5;
            goto again;
        case 4:
            count -= 9;
            goto again;
        case 5:
            count <<= 2;
            goto again;
        default:
            __builtin_unreachable();
        }
    }
}

TRACED(void, indirect_jumps, void)
{
    const unsigned char steps[] = {0, 0, 0, 1};
    printf("%d %d %d\n", computed_goto(steps), goto_by_difference(steps), switch_in_loop(steps));
}

static void (*volatile saved)(void *);

/* With -fno-plt, clang loads the address once for all its uses. */
TRACED(void, call_and_keep, void **pointers, int count)
{
    for (int i = 0; i < count; i++)
        free(pointers[i]);
    free(pointers[0]);
    free(pointers[1]);
    saved = free;
}

TRACED(void, only_call, int count)
{
    for (int i = 0; i < count; i++)
        leaves += getppid();
}

TRACED(void, kept_address, void)
{
    void *pointers[4] = {0};
    call_and_keep(pointers, 4);
    only_call(7);
    printf("%d\n", saved == free);
}

static sigjmp_buf way_out;

static void arm(void)
{
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 100}, NULL);
}

TRACED(void, long_handler, int number)
{
    (void)number;
    for (int i = 0; i < 40000; i++)
        inner();
    if (++handled < 300)
        arm();
}

/* Each handler fills the ring, and some come between an event's taking its place and being written. */
TRACED(void, long_handlers, void)
{
    signal(SIGALRM, long_handler);
    arm();
    while (handled < 300)
        leaf();
    printf("%ld %ld\n", leaves, inners);
}

TRACED(void, leaving_handler, int number)
{
    (void)number;
    for (int i = 0; i < 5000; i++)
        inner();
    siglongjmp(way_out, 1);
}

/* The same places are never written. */
TRACED(void, leaving_handlers, void)
{
    signal(SIGALRM, leaving_handler);
    sigsetjmp(way_out, 1);
    if (handled++ == 1000)
        return;
    for (arm();;)
        leaf();
}

TRACED(void, jump_out, int number)
{
    (void)number;
    siglongjmp(way_out, 1);
}

TRACED(int, fault, const volatile int *pointer)
{
    return pointer[0] * pointer[1] + 7; // NOLINT(clang-analyzer-core.NullDereference): what is tested
}

TRACED(void, fault_on_signal_stack, void)
{
    static char stack[1 << 16];
    sigaltstack(&(stack_t){stack, 0, sizeof stack}, NULL);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = jump_out, .sa_flags = SA_ONSTACK}, NULL);
    if (!sigsetjmp(way_out, 1))
        leaves += fault(NULL);
}

static volatile int least_depth = 99;

TRACED(void, measure_stack, int number)
{
    (void)number;
    void *frames[64];
    int depth = backtrace(frames, 64);
    least_depth = depth < least_depth ? depth : least_depth;
    handled++;
    arm();
}

/* Prints the depth of the shortest stack that a profiler would have seen. */
TRACED(void, sampled, void)
{
    backtrace(&(void *){0}, 1);
    signal(SIGALRM, measure_stack);
    arm();
    while (handled < 3000)
        leaves += fault((const int[]){1, 2}) + abs((int)strtol("1", NULL, 10));
    signal(SIGALRM, SIG_IGN);
    printf("%d\n", least_depth);
}

static long status_in_kib(const char *field)
{
    char line[256];
    long size = -1;
    FILE *status = fopen("/proc/self/status", "re");
    while (fgets(line, sizeof line, status))
        size = strncmp(line, field, strlen(field)) == 0 ? strtol(line + strlen(field), NULL, 10) : size;
    fclose(status);
    return size;
}

/* It has a megabyte that it never touches. */
TRACED(void, lock_memory, void)
{
    enum {
        SIZE = 1 << 20
    };
    unsigned char is_resident[SIZE / 4096];
    void *untouched = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int result = mlockall(MCL_CURRENT | MCL_FUTURE);
    mincore(untouched, SIZE, is_resident);
    printf("%d %d %ld %ld\n", result, !memchr(is_resident, 0, sizeof is_resident), status_in_kib("VmLck:"),
           status_in_kib("VmRSS:"));
}

TRACED(void, borrow_thread, void)
{
    for (volatile int i = 0; i < 3; i++) {
        if (vfork() == 0) { // NOLINT: what is tested
            inner();        // NOLINT
            execl("/bin/true", "true", NULL);
            _exit(1);
        }
        wait(NULL);
        leaf();
    }
}

static ucontext_t scheduler, coroutines[2];

TRACED(void, yield, int self)
{
    swapcontext(&coroutines[self], &scheduler);
    NOT_A_TAIL_CALL();
}

TRACED(void, first, void)
{
    for (int i = 0; i < 3; i++) {
        yield(0);
        leaf();
    }
    NOT_A_TAIL_CALL();
}

TRACED(void, second, void)
{
    for (int i = 0; i < 3; i++) {
        yield(1);
        inner();
    }
    NOT_A_TAIL_CALL();
}

TRACED(void, shared_stack, void)
{
    static char stack[1 << 16];
    static char copies[2][sizeof stack];
    for (volatile int turn = 0; turn < 8; turn++) {
        memcpy(stack, copies[turn % 2], sizeof stack);
        if (turn < 2) {
            getcontext(&coroutines[turn]);
            coroutines[turn].uc_stack = (stack_t){stack, 0, sizeof stack};
            coroutines[turn].uc_link = &scheduler;
            makecontext(&coroutines[turn], turn ? second : first, 0);
        }
        swapcontext(&scheduler, &coroutines[turn % 2]);
        memcpy(copies[turn % 2], stack, sizeof stack);
    }
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        {"indirect_jumps", indirect_jumps},
        {"kept_address", kept_address},
        {"long_handlers", long_handlers},
        {"leaving_handlers", leaving_handlers},
        {"fault_on_signal_stack", fault_on_signal_stack},
        {"sampled", sampled},
        {"lock_memory", lock_memory},
        {"borrow_thread", borrow_thread},
        {"shared_stack", shared_stack},
    };
    for (size_t i = 0; count > 1 && i < sizeof scenarios / sizeof *scenarios; i++)
        if (strcmp(words[1], scenarios[i].name) == 0)
            scenarios[i].run();
    return 0;
}
