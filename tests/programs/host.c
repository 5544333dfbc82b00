/* A host that prints what it can see of itself. The tests run it bare and watched, and compare. */
#include "scenario.h"

#include <dirent.h>
#include <execinfo.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <setjmp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <ucontext.h>

extern void *libc_malloc(size_t size) __asm__("__libc_malloc");
extern void *libc_calloc(size_t count, size_t size) __asm__("__libc_calloc");

static atomic_int allocations;

void *malloc(size_t size)
{
    allocations++;
    return libc_malloc(size);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
void *calloc(size_t count, size_t size)
{
    allocations++;
    return libc_calloc(count, size);
}

static void *name_self(void *unused)
{
    pthread_setname_np(pthread_self(), "named");
    return unused;
}

static void count_allocations(void)
{
    int before_main = allocations;
    for (int i = 0; i < 200; i++) {
        pthread_t thread;
        MUST(pthread_create(&thread, NULL, name_self, NULL) == 0 && pthread_join(thread, NULL) == 0);
    }
    int after = allocations;
    printf("%d %d\n", before_main, after);
}

static void *create_with_cancel_pending(void *reached)
{
    pthread_t thread;
    pthread_cancel(pthread_self());
    pthread_create(&thread, NULL, stay, NULL);
    pthread_detach(thread);
    execl("/dev/null", "null", NULL);
    *(int *)reached = 1;
    pthread_testcancel();
    return NULL;
}

static void pending_cancel(void)
{
    int reached = 0;
    pthread_t thread;
    void *result = NULL;
    MUST(pthread_create(&thread, NULL, create_with_cancel_pending, &reached) == 0 &&
         pthread_join(thread, &result) == 0);
    printf("%d %d\n", reached, result == PTHREAD_CANCELED);
}

static void fork_in_handler(int signal)
{
    (void)signal;
    int saved = errno;
    prctl(PR_SET_NAME, "interrupted");
    pid_t child = _Fork();
    if (child == 0)
        _exit(0);
    waitpid(child, NULL, 0);
    errno = saved;
}

static void *churn(void *unused)
{
    create_and_join(1500);
    return unused;
}

static void storm(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = fork_in_handler, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
    pthread_t threads[2];
    for (size_t i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, churn, NULL);
    for (int i = 0; i < 50; i++) {
        pid_t child = fork();
        if (child == 0) {
            create_and_join(2);
            _exit(0);
        }
        MUST(status_of(child) == 0);
    }
    for (size_t i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    puts("done");
}

static volatile sig_atomic_t is_child, children, crashes;

static void fork_and_return(int signal)
{
    (void)signal;
    int saved = errno;
    pid_t child = _Fork();
    int status = 0;
    is_child = child == 0;
    if (is_child)
        ualarm(20000, 0); /* libc itself may wait for a thread that the child does not have */
    else if (waitpid(child, &status, 0) == child)
        crashes += WIFSIGNALED(status) && WTERMSIG(status) != SIGALRM;
    children++;
    errno = saved;
}

/* The child goes on with the pthread_create that the signal interrupted. */
static void fork_inside_create(void)
{
    sigset_t timer_signal;
    pthread_attr_t attributes;
    sigemptyset(&timer_signal);
    sigaddset(&timer_signal, SIGPROF);
    pthread_attr_init(&attributes);
    pthread_attr_setsigmask_np(&attributes, &timer_signal);
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = fork_and_return, .sa_flags = SA_RESTART}, NULL);
    timer_t timer;
    timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_signo = SIGPROF}, &timer);
    create_and_join(1);
    for (long delay = 0; children < 1500; delay = (delay + 37) % 3000) {
        pthread_t thread;
        timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 2000 + delay}, NULL);
        MUST(pthread_create(&thread, &attributes, finish, NULL) == 0);
        if (is_child)
            _exit(0);
        pthread_join(thread, NULL);
        if (is_child)
            _exit(0);
    }
    printf("%d crashes\n", crashes);
}

static pthread_t published;

static void *describe_start(void *argument)
{
    int error = errno;
    sigset_t mask;
    void *frames[16];
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    printf("errno %d, argument %p, masked %d %d, alignment %zu, frames %d, handle %d\n", error, argument,
           sigismember(&mask, SIGUSR1), sigismember(&mask, SIGUSR2), (size_t)__builtin_frame_address(0) % 16,
           backtrace(frames, 16), pthread_equal(published, pthread_self()) != 0);
    printf("first key %p\n", pthread_getspecific(0));
    return (void *)0x5678;
}

static void machine_state(void)
{
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR1);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    void *result = NULL;
    errno = 1234;
    MUST(pthread_create(&published, NULL, describe_start, (void *)0x1234) == 0 &&
         pthread_join(published, &result) == 0);
    int error = errno;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    printf("errno %d, result %p, masked %d %d\n", error, result, sigismember(&mask, SIGUSR1),
           sigismember(&mask, SIGUSR2));
    char *volatile unreadable = (char *)8;
    MUST(execve(unreadable, scenario_arguments, environ) < 0 && errno == EFAULT);
    MUST(prctl(PR_SET_NAME, 8) < 0 && errno == EFAULT);
    MUST(pthread_join(0, NULL) == ESRCH);
}

static void *create_from_small_stack(void *unused)
{
    volatile char used[4096];
    used[0] = 0;
    create_and_join(1 + used[0]);
    execl("/dev/null", "null", NULL);
    return unused;
}

static void small_stack(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    /* The second is the least on AArch64. */
    MUST(pthread_attr_setstacksize(&attributes, 16 << 10) == 0 ||
         pthread_attr_setstacksize(&attributes, 128 << 10) == 0);
    MUST(pthread_create(&thread, &attributes, create_from_small_stack, NULL) == 0 && pthread_join(thread, NULL) == 0);
    puts("done");
}

static sigjmp_buf escape;
static ucontext_t main_context, coroutine;

static void jump_out(int signal)
{
    siglongjmp(escape, signal);
}

static void run_coroutine(void)
{
    leave_unjoined(1);
    swapcontext(&coroutine, &main_context);
}

static void jumps(void)
{
    static char stack[64 << 10];
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&coroutine, run_coroutine, 0);
    swapcontext(&main_context, &coroutine);

    static pid_t child;
    if ((child = fork()) == 0)
        stay(NULL);
    signal(SIGALRM, jump_out);
    if (!sigsetjmp(escape, 1)) {
        ualarm(20000, 0);
        waitpid(child, NULL, 0);
    }
    kill(child, SIGKILL);
    printf("%d\n", status_of(child));
}

static void print_lines(const char *path, const char *containing)
{
    char line[512];
    FILE *file = fopen(path, "re");
    while (fgets(line, sizeof line, file))
        if (strstr(line, containing))
            fputs(line, stdout);
    fclose(file);
}

static void surroundings(void)
{
    create_and_join(1);
    await_thread_count(1);
    const char *const fields[] = {"SigBlk", "SigIgn", "SigCgt", "SigPnd", "Umask"};
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        print_lines("/proc/self/status", fields[i]);
    DIR *descriptors = opendir("/proc/self/fd");
    for (const struct dirent *entry; (entry = readdir(descriptors));)
        puts(entry->d_name);
    closedir(descriptors);
    printf("children %d\n", wait(NULL) > 0);
    print_lines("/proc/self/maps", " rwx");
}

static void allow_only(const unsigned *calls, unsigned count)
{
    struct sock_filter filter[32] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    for (unsigned i = 0; i < count; i++)
        filter[1 + i] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, calls[i], (unsigned char)(count - i), 0);
    filter[count + 1] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS);
    filter[count + 2] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    MUST(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){(unsigned short)(count + 3), filter}) == 0);
}

static void strict_sandbox(void)
{
    create_and_join(1);
    allow_only((const unsigned[]){SYS_exit_group}, 1);
}

/* Dies at any system call that libc's own threads do not make, but for the two that docs/safety.md lists. */
static void sandbox(void)
{
    const unsigned allowed[] = {
        SYS_mmap,           SYS_mprotect,        SYS_munmap, SYS_madvise, SYS_brk,
        SYS_getrandom,      SYS_clone,           SYS_clone3, SYS_futex,   SYS_rt_sigaction,
        SYS_rt_sigprocmask, SYS_set_robust_list, SYS_rseq,   SYS_exit,    SYS_exit_group,
        SYS_wait4,          SYS_sched_yield,     SYS_getpid, SYS_gettid,
    };
    allow_only(allowed, sizeof allowed / sizeof *allowed);
    pid_t child = fork();
    leave_unjoined(child ? 1 : 2);
    _exit(child ? status_of(child) != 0 : 0);
}

/* COUNT unjoined threads, whose stacks are given back at once so that they cost little. */
static void flood(void)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 16 << 10);
    pthread_attr_setguardsize(&attributes, 0);
    for (long i = strtol(scenario_arguments[0], NULL, 10); i > 0; i--) {
        pthread_t thread;
        MUST(pthread_create(&thread, &attributes, finish, NULL) == 0);
        await_finish(thread);
    }
}

static void churn_and_measure(void)
{
    create_and_join(strtol(scenario_arguments[0], NULL, 10));
    print_lines("/proc/self/status", "RssShmem");
    print_lines("/proc/self/status", "RssAnon");
}

static void outlive(void)
{
    leave_unjoined(1);
    await_test();
    create_and_join(1000);
    MUST(system("echo child ran") == 0); /* NOLINT(cert-env33-c) */
}

/* scribble SEED OFFSET: writes noise over parts of the recording, from OFFSET on. */
static void scribble(void)
{
    leave_unjoined(3);
    char line[512];
    unsigned char *start = NULL;
    FILE *maps = fopen("/proc/self/maps", "re");
    while (fgets(line, sizeof line, maps))
        if (strstr(line, "memfd:grapnel"))
            start = (unsigned char *)strtoul(line, NULL, 16);
    fclose(maps);
    if (!start)
        abort();
    unsigned seed = (unsigned)strtoul(scenario_arguments[0], NULL, 10);
    size_t offset = strtoul(scenario_arguments[1], NULL, 10);
    for (int i = 0; i < 3000; i++)
        start[offset + (size_t)rand_r(&seed) % (48 << 10)] = (unsigned char)rand_r(&seed);
    leave_unjoined(3);
    create_and_join(100);
    puts("survived");
}

int main(int count, char **arguments)
{
    (void)count;
    static const struct scenario scenarios[] = {
        SCENARIO(count_allocations),
        SCENARIO(pending_cancel),
        SCENARIO(storm),
        SCENARIO(fork_inside_create),
        SCENARIO(strict_sandbox),
        SCENARIO(machine_state),
        SCENARIO(small_stack),
        SCENARIO(jumps),
        SCENARIO(surroundings),
        SCENARIO(sandbox),
        SCENARIO(flood),
        SCENARIO(churn_and_measure),
        SCENARIO(outlive),
        SCENARIO(scribble),
        {0},
    };
    return run_scenario(arguments, scenarios);
}
