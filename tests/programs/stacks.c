/* Threads that wait, spin and crash in known places. Each calls outer, middle and inner, and then does its job. */
#include "scenario.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>

typedef void job(void);

static atomic_int arrived, released;
static atomic_long signals_taken;
static volatile int never;
static int *volatile nowhere;
static int ends[2];

static inline __attribute__((always_inline)) void inner(job *run)
{
    for (int number = ++arrived; released < number;) /* so that its creator is out of clone, which has no CFI */
        sched_yield();
    run(); /* line: inner */
    MUST(!never);
}

static NOINLINE void middle(job *run)
{
    inner(run); /* line: middle */
}

static NOINLINE void *outer(void *run)
{
    middle((job *)run); /* line: outer */
    MUST(!never);
    return NULL;
}

static pthread_t start(const char *name, job *run)
{
    pthread_t thread;
    int before = arrived;
    MUST(pthread_create(&thread, NULL, outer, (void *)run) == 0);
    pthread_setname_np(thread, name);
    while (arrived == before)
        sched_yield();
    released++;
    return thread;
}

/* The calls that fail with EINTR at any stop. The program ends with 99 if one does. */
static void in_epoll(void)
{
    MUST(epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, -1) > 0);
}

static void in_sigtimedwait(void)
{
    sigset_t none;
    sigemptyset(&none);
    MUST(sigtimedwait(&none, NULL, &(struct timespec){.tv_sec = 9999}) > 0);
}

static void in_timed_recv(void)
{
    int pair[2];
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 9999}, sizeof(struct timeval));
    MUST(recv(pair[0], &(char){0}, 1, 0) > 0);
}

static void in_pause(void)
{
    while (!never)
        pause();
}

static void in_long_write(void)
{
    static char bytes[1 << 20];
    MUST(pipe(ends) == 0 && write(ends[1], bytes, sizeof bytes) == sizeof bytes);
}

static void spin(void)
{
    while (!never)
        continue;
}

/* Only a register that /proc does not show tells how large its frame is, so the thread must be stopped. */
#ifdef __aarch64__ /* every callee saves the frame pointer, but not x28 */
void under_array(job *run);
__asm__(".text\n"
        ".type under_array, %function\n"
        "under_array:\n"
        "    .cfi_startproc\n"
        "    stp x28, x30, [sp, #-16]!\n"
        "    mov x28, sp\n"
        "    .cfi_def_cfa x28, 16\n"
        "    .cfi_offset x28, -16\n"
        "    .cfi_offset x30, -8\n"
        "    blr x0\n"
        "    ldp x28, x30, [sp], #16\n"
        "    ret\n"
        "    .cfi_endproc\n"
        ".size under_array, . - under_array\n");
#else
static NOINLINE void under_array(job *run)
{
    volatile char array[100 + never];
    array[0] = 0;
    run();
    MUST(!array[0]);
}
#endif

static void hidden_epoll(void)
{
    under_array(in_epoll);
}

static void hidden_sigtimedwait(void)
{
    under_array(in_sigtimedwait);
}

static void hidden_timed_recv(void)
{
    under_array(in_timed_recv);
}

static void hidden_long_write(void)
{
    under_array(in_long_write);
}

static void pause_in_handler(int signal)
{
    in_pause();
    never = !signal;
}

static void in_handler(void)
{
    signal(SIGUSR2, pause_in_handler);
    MUST(raise(SIGUSR2) == 0);
}

/* The parent's sleep is uninterruptible. */
static void in_vfork(void)
{
    if (syscall(SYS_clone, CLONE_VFORK | SIGCHLD, 0, 0, 0, 0) == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        in_pause();
    }
    MUST(!never);
}

static void hidden_vfork(void)
{
    under_array(in_vfork);
}

static void in_library(void)
{
    void (*call)(job *) = (void (*)(job *))dlsym(dlopen(scenario_arguments[1], RTLD_NOW), "through_library");
    call(in_pause);
    MUST(!never);
}

static void count_signal(int signal)
{
    signals_taken += signal != 0;
}

static void take_signals(void)
{
    signal(SIGRTMIN, count_signal);
    for (long sent = 1; !never; sent++)
        MUST(raise(SIGRTMIN) == 0 && signals_taken == sent);
}

static void churn(void)
{
    while (!never)
        create_and_join(1);
}

static void write_nowhere(void)
{
    *nowhere = 1; /* line: fault */
}

static void call_nowhere(void)
{
    ((job *)nowhere)();
    MUST(!never);
}

static void give_up(void)
{
    abort();
}

static NOINLINE void overflow(void)
{
    volatile char frame[40];
    frame[0] = 0;
    if (!never)
        overflow();
    MUST(!frame[0]);
}

static void fault_in_handler(void)
{
    signal(SIGUSR2, (void (*)(int))write_nowhere);
    MUST(raise(SIGUSR2) == 0);
}

static void leave(int signal)
{
    _exit(signal == SIGSEGV ? 7 : 99);
}

static void survive_fault(void)
{
    signal(SIGSEGV, leave);
    write_nowhere();
}

static void overflow_with_handler(void)
{
    signal(SIGSEGV, leave);
    overflow();
}

static void break_filter(void)
{
    struct sock_filter kill_all = BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    MUST(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, &kill_all}) == 0);
    MUST(getppid() < 0);
}

static job *job_named(const char *name)
{
    static const struct scenario jobs[] = {SCENARIO(in_epoll),
                                           SCENARIO(in_sigtimedwait),
                                           SCENARIO(in_timed_recv),
                                           SCENARIO(in_pause),
                                           SCENARIO(in_long_write),
                                           SCENARIO(spin),
                                           SCENARIO(hidden_epoll),
                                           SCENARIO(hidden_sigtimedwait),
                                           SCENARIO(hidden_timed_recv),
                                           SCENARIO(hidden_long_write),
                                           SCENARIO(in_handler),
                                           SCENARIO(in_vfork),
                                           SCENARIO(hidden_vfork),
                                           SCENARIO(in_library),
                                           SCENARIO(take_signals),
                                           SCENARIO(churn),
                                           SCENARIO(write_nowhere),
                                           SCENARIO(call_nowhere),
                                           SCENARIO(give_up),
                                           SCENARIO(overflow),
                                           SCENARIO(fault_in_handler),
                                           SCENARIO(survive_fault),
                                           SCENARIO(overflow_with_handler),
                                           SCENARIO(break_filter),
                                           {0}};
    const struct scenario *found = jobs;
    while (found->name && strcmp(found->name, name) != 0)
        found++;
    return found->run;
}

/* A thread for each job that the arguments name. */
static void threads(void)
{
    for (char **name = scenario_arguments; *name; name++) {
        char cut[16];
        snprintf(cut, sizeof cut, "%s", *name);
        if (job_named(*name))
            start(cut, job_named(*name));
    }
    await_test();
}

static void without_main(void)
{
    start("left\033[1m\xff\n\\", in_pause);
    puts("ready");
    fflush(stdout);
    pthread_exit(NULL);
}

static void crash(void)
{
    start("bystander", in_pause);
    pthread_join(start("culprit", job_named(scenario_arguments[0])), NULL);
}

static void undumpable(void)
{
    prctl(PR_SET_DUMPABLE, 0);
    await_test();
}

/* Signals that it ignores come and go, while a thread waits in a call that any signal would end. */
static void ignore_signals(void)
{
    pthread_t thread = start("waiter", in_epoll);
    for (int i = 0; i < 2000; i++) {
        pthread_kill(thread, SIGCHLD);
        sched_yield();
    }
}

int main(int count, char **arguments)
{
    static const struct scenario scenarios[] = {SCENARIO(threads),    SCENARIO(without_main),   SCENARIO(crash),
                                                SCENARIO(undumpable), SCENARIO(ignore_signals), {0}};
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    return count < 2 ? 98 : run_scenario(arguments, scenarios);
}
