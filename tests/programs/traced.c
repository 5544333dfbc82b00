/* Programs for `grapnel trace`, whose calls are known by construction. The first argument picks one. */
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

/* Exported and weak, so that neither compiler inlines, clones or folds it. */
#define TRACED(type, name, ...)                                                                                        \
    __attribute__((weak, noinline)) type name(__VA_ARGS__);                                                            \
    type name(__VA_ARGS__)
#define NOT_A_TAIL_CALL() __asm__ volatile("" ::: "memory")

static volatile long sink;
static long amount;

TRACED(void, leaf, void)
{
    sink++;
}

TRACED(long, fib, long n)
{
    if (n < 2)
        return n;
    long sum = fib(n - 1) + fib(n - 2);
    __asm__ volatile("" : "+r"(sum));
    return sum;
}

TRACED(void, recursion, void)
{
    printf("%ld\n", fib(amount));
    NOT_A_TAIL_CALL();
}

void pong(long left);

TRACED(void, ping, long left)
{
    sink++;
    if (left)
        pong(left - 1);
}

TRACED(void, pong, long left)
{
    sink++;
    ping(left);
}

TRACED(void, tail_calls, void)
{
    ping(amount);
    leaf();
    NOT_A_TAIL_CALL();
}

static jmp_buf target;

TRACED(void, dive, int depth)
{
    if (depth)
        dive(depth - 1);
    else if (sink >= 0)
        longjmp(target, 1);
    NOT_A_TAIL_CALL();
}

/* With a large frame, so that its callee lies deeper than the calls that were left. */
__attribute__((noinline)) static void untraced_and_deep(void)
{
    volatile char room[2000];
    room[0] = 1;
    leaf();
    sink += room[0];
}

TRACED(void, long_jumps, void)
{
    for (volatile int i = 0; i < 100; i++) {
        if (!setjmp(target))
            dive(2);
        untraced_and_deep();
    }
}

static ucontext_t scheduler, coroutines[2];

TRACED(void, yield, int self)
{
    swapcontext(&coroutines[self], &scheduler);
    NOT_A_TAIL_CALL();
}

TRACED(void, coroutine, int self)
{
    for (int i = 0; i < 10; i++) {
        leaf();
        yield(self);
    }
}

TRACED(void, resume, int which)
{
    swapcontext(&scheduler, &coroutines[which]);
    NOT_A_TAIL_CALL();
}

/* One stack lies below the thread's, and one inside it. */
TRACED(void, switches, void)
{
    static char low[1 << 16];
    char high[1 << 16];
    for (volatile int i = 0; i < 2; i++) {
        getcontext(&coroutines[i]);
        coroutines[i].uc_stack = (stack_t){i ? high : low, 0, sizeof low};
        coroutines[i].uc_link = &scheduler;
        makecontext(&coroutines[i], (void (*)(void))coroutine, 1, i);
    }
    for (int i = 0; i < 22; i++)
        resume(i % 2);
    NOT_A_TAIL_CALL();
}

static volatile long handled;

TRACED(void, in_handler, void)
{
    handled++;
}

TRACED(void, handler, int number)
{
    (void)number;
    in_handler();
    NOT_A_TAIL_CALL();
}

TRACED(void, interrupted, void)
{
    raise(SIGALRM);
    leaf();
    NOT_A_TAIL_CALL();
}

TRACED(void, signal_stack, void)
{
    char stack[1 << 16];
    sigaltstack(&(stack_t){stack, 0, sizeof stack}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    for (int i = 0; i < 5; i++)
        interrupted();
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

/* Signals land at every instruction of the recording. Prints how many calls there were of each kind. */
TRACED(void, signal_storm, void)
{
    signal(SIGALRM, handler);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 50}, {0, 50}}, NULL);
    while (handled < 5000)
        leaf();
    signal(SIGALRM, SIG_IGN);
    printf("%ld %ld\n", sink, handled);
}

TRACED(void, quit, void)
{
    pthread_exit(NULL);
}

TRACED(void *, worker, void *unused)
{
    pthread_setname_np(pthread_self(), "worker");
    for (long i = 0; i < amount; i++)
        leaf();
    quit();
    return unused;
}

TRACED(void, threads, void)
{
    pthread_t all[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&all[i], NULL, worker, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(all[i], NULL);
}

/* More than there are rings. */
TRACED(void, churn, void)
{
    for (int i = 0; i < 1500; i++)
        threads();
    NOT_A_TAIL_CALL();
}

TRACED(void, children, void)
{
    leaf();
    if (fork() == 0) {
        leaf();
        leaf();
        execl("/proc/self/exe", "traced", "recursion", "5", NULL);
    }
    wait(NULL);
    sink += system("/proc/$PPID/exe recursion 5"); // NOLINT(cert-env33-c): what is tested
    leaf();
    NOT_A_TAIL_CALL();
}

struct large {
    long items[20];
};

struct pair {
    double real;
    long whole;
};

typedef float quad __attribute__((vector_size(16)));

TRACED(double, variadic, int count, ...)
{
    va_list list;
    va_start(list, count);
    double sum = 0;
    while (count--)
        sum += va_arg(list, double);
    va_end(list);
    return sum;
}

TRACED(struct large, by_value, struct large large, long a, long b, long c, long d, long e, long f)
{
    large.items[19] += a + b + c + d + e + f;
    return large;
}

TRACED(struct pair, in_registers, struct pair pair, quad vector, long double wide)
{
    return (struct pair){pair.real + vector[3] + (double)wide, pair.whole + errno};
}

TRACED(long double, extended, long double value)
{
    return value * 3;
}

/* Many times over, so that the recorder's slow paths are among them. */
TRACED(void, arguments, void)
{
    for (int i = 0; i < 100000; i++) {
        errno = 7;
        struct pair pair = in_registers((struct pair){0.5, i}, (quad){1, 2, 3, 4}, extended(2));
        if (variadic(10, 1., 2., 3., 4., 5., 6., 7., 8., 9., (double)i) != 45 + i || pair.real != 10.5 ||
            pair.whole != i + 7 || by_value((struct large){.items[19] = i}, 1, 2, 3, 4, 5, 6).items[19] != i + 21 ||
            errno != 7)
            abort();
    }
}

TRACED(void, print_stack, void)
{
    void *frames[64];
    int count = backtrace(frames, 64);
    Dl_info info;
    for (int i = 0; i < count && dladdr((char *)frames[i] - 1, &info); i++)
        printf("%s+%lx\n", strrchr(info.dli_fname, '/'), (char *)frames[i] - (char *)info.dli_fbase);
}

TRACED(void *, find_next, const char *name)
{
    return dlsym(RTLD_NEXT, name);
}

TRACED(void, own_stack, void)
{
    print_stack();
    printf("%d\n", find_next("interposed") != NULL);
}

TRACED(void, slow_path, void)
{
    usleep(200000);
    NOT_A_TAIL_CALL();
}

TRACED(void, request, int number)
{
    leaf();
    if (number == 700)
        slow_path();
    NOT_A_TAIL_CALL();
}

TRACED(void, spike, void)
{
    for (int i = 0; i < 1000; i++)
        request(i);
    NOT_A_TAIL_CALL();
}

TRACED(void, last_words, void)
{
    puts("ready");
    fflush(stdout);
    if (getchar() == 'k')
        raise(SIGKILL);
}

/* Waits before and after its work, for each line of stdin. */
TRACED(void, paced, void)
{
    for (int round = 0; round < 2; round++) {
        for (long i = 0; i < amount; i++)
            leaf();
        last_words();
    }
    NOT_A_TAIL_CALL();
}

TRACED(void, plugin, void)
{
    for (int i = 0; i < 3; i++) {
        void *library = dlopen(getenv("PLUGIN"), RTLD_NOW);
        sink += ((int (*)(int))dlsym(library, "through_library"))(1);
        dlclose(library);
    }
}

int main(int count, char **words)
{
#define SCENARIO(name)                                                                                                 \
    {                                                                                                                  \
#name, name                                                                                                    \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {SCENARIO(recursion),    SCENARIO(tail_calls),   SCENARIO(long_jumps), SCENARIO(switches),
                     SCENARIO(signal_stack), SCENARIO(signal_storm), SCENARIO(threads),    SCENARIO(churn),
                     SCENARIO(children),     SCENARIO(arguments),    SCENARIO(own_stack),  SCENARIO(spike),
                     SCENARIO(paced),        SCENARIO(plugin)};
    amount = count > 2 ? strtol(words[2], NULL, 10) : 1;
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++)
        if (strcmp(words[1], scenarios[i].name) == 0)
            scenarios[i].run();
    return 0;
}
