/* Programs to attach to. Each says "ready", and exits 0 once stdin ends, unless it has noticed something wrong. */
#include "scenario.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <time.h>

static volatile sig_atomic_t is_over, signal_count;

static void say(const char *line)
{
    MUST(write(STDOUT_FILENO, line, strlen(line)) > 0);
}

static void on_input(int number)
{
    (void)number;
    is_over = 1;
}

/* For those that must not wait in a system call. */
static void get_busy(void)
{
    signal(SIGIO, on_input);
    MUST(fcntl(STDIN_FILENO, F_SETOWN, getpid()) == 0 && fcntl(STDIN_FILENO, F_SETFL, O_ASYNC) == 0);
    say("ready\n");
}

static void handle(int number, void (*handler)(int), int flags)
{
    MUST(sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL) == 0);
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static NOINLINE void leak_three(void)
{
    for (int i = 0; i < 3; i++) {
        pthread_t thread;
        MUST(pthread_create(&thread, NULL, stay, NULL) == 0); /* line: leak */
    }
}

static void leak_in_child(void)
{
    pid_t child = fork();
    if (child == 0) {
        leak_three();
        _exit(0);
    }
    MUST(status_of(child) == 0);
}

/* The grandchild is nobody's descendant. Both wait until this process ends, and then create threads. Prints their pids.
 */
static void fork_workers(void)
{
    int ends[2];
    MUST(pipe(ends) == 0);
    pid_t child = fork();
    if (child == 0) {
        pid_t go_between = fork();
        if (go_between == 0 && fork() != 0)
            _exit(0);
        MUST(!go_between || status_of(go_between) == 0);
        close(ends[1]);
        dprintf(STDERR_FILENO, "%d\n", getpid());
        MUST(read(ends[0], &(char){0}, 1) == 0);
        create_and_join(2);
        say("worked\n");
        _exit(0);
    }
}

static sem_t may_finish;
static pthread_t held, joiner;

static void *hold(void *unused)
{
    MUST(sem_wait(&may_finish) == 0);
    return unused;
}

static void *join_held(void *unused)
{
    MUST(pthread_join(held, NULL) == 0);
    return unused;
}

static int count_free_keys(void)
{
    static pthread_key_t keys[2048];
    int count = 0;
    while (pthread_key_create(&keys[count], NULL) == 0)
        count++;
    for (int i = 0; i < count; i++)
        pthread_key_delete(keys[i]);
    return count;
}

/* Does what each line says, and answers with how many keys are free. */
static void obeys(void)
{
    sem_init(&may_finish, 0, 0);
    say("ready\n");
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        if (!strcmp(line, "leak\n"))
            leak_three();
        if (!strcmp(line, "forget\n"))
            leave_unjoined(2);
        if (!strcmp(line, "join\n"))
            create_and_join(5);
        if (!strcmp(line, "timedjoin\n"))
            MUST(!pthread_create(&held, NULL, finish, NULL) && !pthread_timedjoin_np(held, NULL, NULL));
        if (!strcmp(line, "hold\n"))
            MUST(!pthread_create(&held, NULL, hold, NULL) && !pthread_create(&joiner, NULL, join_held, NULL));
        if (!strcmp(line, "release\n"))
            MUST(sem_post(&may_finish) == 0 && pthread_join(joiner, NULL) == 0);
        if (!strcmp(line, "fork\n"))
            leak_in_child();
        if (!strcmp(line, "workers\n"))
            fork_workers();
        if (!strcmp(line, "exec\n"))
            execl("/bin/cat", "cat", NULL);
        printf("%d\n", count_free_keys());
        fflush(stdout);
    }
    MUST(!ferror(stdin));
}

/* Takes the addresses below libc, where a patch that overlaps the next instruction may need its stub. */
static void is_crowded(void)
{
    const size_t step = 1 << 20;
    size_t start = (size_t)dlsym(RTLD_DEFAULT, "pthread_create") / step * step;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
    for (size_t address = start - 1536 * step; address < start; address += step)
        MUST(mmap((void *)address, step, PROT_NONE, flags, -1, 0) != MAP_FAILED || errno == EEXIST || errno == ENOMEM);
    leave_running(1);
    obeys();
}

static void has_many_threads(void)
{
    leave_running(300);
    obeys();
}

static void *obey_alone(void *unused)
{
    obeys();
    exit(0);
    return unused;
}

static void loses_main_thread(void)
{
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, obey_alone, NULL) == 0);
    pthread_exit(NULL);
}

static void *churn(void *unused)
{
    for (long round = 1; !is_over; round++) {
        pthread_t thread;
        void *value = NULL;
        MUST(pthread_create(&thread, NULL, finish, (void *)round) == 0);
        MUST(round % 8 ? pthread_join(thread, &value) == 0 && value == (void *)round : pthread_detach(thread) == 0);
    }
    return unused;
}

static void churns(void)
{
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        MUST(pthread_create(&threads[i], NULL, churn, NULL) == 0);
    await_test();
    is_over = 1;
    for (int i = 0; i < 2; i++)
        MUST(pthread_join(threads[i], NULL) == 0);
}

/* The same sums in integer and vector registers and in the red zone, with no call in between. */
static NOINLINE int sums_agree(void)
{
    volatile long in_red_zone = 0;
    double first = 0;
    double second = 0;
    for (long count = 1; !is_over; count++) {
        first += 1;
        second -= 2;
        if (++in_red_zone != count || first != (double)count || second != -2 * first)
            return 0;
    }
    return 1;
}

static void computes(void)
{
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR2);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    get_busy();
    *(volatile int *)&errno = EDOM;
    MUST(sums_agree() && *(volatile int *)&errno == EDOM);
    sigprocmask(SIG_SETMASK, NULL, &mask);
    MUST(sigismember(&mask, SIGUSR2) && !sigismember(&mask, SIGUSR1));
}

static void sleeps(void)
{
    say("ready\n");
    MUST(nanosleep(&(struct timespec){.tv_sec = 9999}, NULL) == 0);
}

/* With a second thread malloc takes its lock, so a call from inside it would never return. */
static void allocates(void)
{
    create_and_join(1);
    static char *volatile blocks[64];
    get_busy();
    for (size_t i = 0; !is_over; i++) {
        free(blocks[i % 64]);
        MUST((blocks[i % 64] = malloc(2000 + i % 5000)) != NULL);
    }
}

static void loads(void)
{
    get_busy();
    for (int i = 0; !is_over; i++) {
        void *library = dlopen("libm.so.6", RTLD_NOW);
        MUST(library && dlclose(library) == 0);
        for (volatile int pause = 0; pause < 20000; pause++)
            continue;
    }
}

/* Prints how long a wait of one second took. */
static void waits(void)
{
    const char *call = scenario_arguments[0];
    const struct timespec second = {1, 0};
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec++;
    sem_init(&may_finish, 0, 0);
    double start = seconds();
    say("ready\n");
    if (!strcmp(call, "nanosleep"))
        MUST(nanosleep(&second, NULL) == 0);
    if (!strcmp(call, "poll"))
        MUST(poll(NULL, 0, 1000) == 0);
    if (!strcmp(call, "select"))
        MUST(select(0, NULL, NULL, NULL, &(struct timeval){1, 0}) == 0);
    if (!strcmp(call, "sem_timedwait"))
        MUST(sem_timedwait(&may_finish, &until) == -1 && errno == ETIMEDOUT);
    if (!strcmp(call, "epoll_wait"))
        MUST(epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, 1000) == 0);
    printf("%f\n", seconds() - start);
    await_test();
}

static void count_signal(int number)
{
    (void)number;
    signal_count++;
}

#ifdef SIGNAL_FROM_MALLOC
/* Only an errand calls it with the signal blocked. */
void *__libc_malloc(size_t size); /* NOLINT(bugprone-reserved-identifier) */
void *malloc(size_t size)
{
    static int has_raised;
    sigset_t mask;
    sigprocmask(SIG_SETMASK, NULL, &mask);
    if (sigismember(&mask, SIGUSR1) && !has_raised++)
        raise(SIGUSR1);
    return __libc_malloc(size);
}
#endif

static void is_signalled(void)
{
    int restarts = !strcmp(scenario_arguments[0], "restart");
    handle(SIGUSR1, count_signal, restarts ? SA_RESTART : 0);
    say("ready\n");
    char byte;
    MUST(restarts ? read(STDIN_FILENO, &byte, 1) == 0 : read(STDIN_FILENO, &byte, 1) == -1 && errno == EINTR);
    MUST(signal_count == 1);
    await_test();
}

static void wait_in_handler(int number)
{
    await_test();
    MUST(number == SIGUSR1);
}

static void stays_in_handler(void)
{
    handle(SIGUSR1, wait_in_handler, 0);
    MUST(raise(SIGUSR1) == 0);
}

static int wait_in_callback(struct dl_phdr_info *module, size_t size, void *unused)
{
    await_test();
    return module && size && !unused;
}

static void *iterate(void *unused)
{
    MUST(dl_iterate_phdr(wait_in_callback, NULL) == 1);
    return unused;
}

static void stays_in_callback(void)
{
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, iterate, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static pthread_mutex_t own_lock = PTHREAD_MUTEX_INITIALIZER;

static int lock_in_callback(struct dl_phdr_info *module, size_t size, void *unused)
{
    MUST(pthread_mutex_lock(&own_lock) == 0);
    return module && size && !unused;
}

/* Descriptor 3 is the agent's file, which is made after grapnel's last look at the loader and just before dlopen. It
 * spins in libc, so that it is not the one to be borrowed. */
static void *iterate_at_the_worst_moment(void *unused)
{
    while (fcntl(3, F_GETFD) < 0 && !is_over)
        continue;
    MUST(dl_iterate_phdr(lock_in_callback, NULL) == 1);
    return unused;
}

static void races_for_the_loader(void)
{
    pthread_t thread;
    MUST(pthread_mutex_lock(&own_lock) == 0 && pthread_create(&thread, NULL, iterate_at_the_worst_moment, NULL) == 0);
    await_test();
    is_over = 1;
    MUST(pthread_mutex_unlock(&own_lock) == 0 && pthread_join(thread, NULL) == 0);
}

static void *set_user_again_and_again(void *unused)
{
    while (!is_over)
        MUST(seteuid(geteuid()) == 0 && poll(NULL, 0, 1) == 0);
    return unused;
}

/* libc signals every thread for that. */
static void sets_user(void)
{
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, set_user_again_and_again, NULL) == 0);
    await_test();
    is_over = 1;
    MUST(pthread_join(thread, NULL) == 0);
}

static sem_t may_fork;

static int is_agent_listed(void)
{
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next)
        if (strstr(map->l_name, "/fd/"))
            return 1;
    return 0;
}

#ifdef FORK_IN_DLOPEN
/* Has the other thread fork once the loader has listed the agent, and gives it time to. */
void *__libc_malloc(size_t size); /* NOLINT(bugprone-reserved-identifier) */
void *malloc(size_t size)
{
    static int has_posted;
    if (is_agent_listed() && !has_posted++)
        MUST(sem_post(&may_fork) == 0 && poll(NULL, 0, atoi(scenario_arguments[0])) == 0);
    return __libc_malloc(size);
}
#endif

/* Prints whether the child could load a library. */
static void *fork_and_load(void *unused)
{
    MUST(sem_wait(&may_fork) == 0);
    pid_t child = fork();
    if (child == 0)
        _exit(!dlopen("libm.so.6", RTLD_NOW));
    say(status_of(child) == 0 ? "loaded\n" : "failed\n");
    return unused;
}

static void spin_until_the_worst_moment(void)
{
    say("ready\n");
    for (double end = seconds() + 0.5; seconds() < end && !is_agent_listed();)
        continue;
}

/* Its fork has begun before grapnel comes, and is never seen asleep. */
static void lingers_in_fork(void)
{
    pthread_t thread;
    MUST(sem_init(&may_fork, 0, 1) == 0 && pthread_atfork(spin_until_the_worst_moment, NULL, NULL) == 0);
    MUST(pthread_create(&thread, NULL, fork_and_load, NULL) == 0);
    MUST(read(STDIN_FILENO, &(char){0}, 1) == 0 && pthread_join(thread, NULL) == 0);
}

static int spin_in_callback(struct dl_phdr_info *module, size_t size, void *unused)
{
    for (double end = seconds() + 20e-6; seconds() < end;)
        continue;
    return module && size && !unused;
}

static void *keep_loader_and_fork_busy(void *unused)
{
    while (!is_over) {
        for (int i = 0; i < 20; i++)
            MUST(dl_iterate_phdr(spin_in_callback, NULL) == 1 && spin_in_callback(NULL, 0, NULL) == 0);
        pid_t child = fork();
        if (child == 0)
            _exit(!dlopen("libm.so.6", RTLD_NOW));
        MUST(status_of(child) == 0 && poll(NULL, 0, 1) == 0);
    }
    return unused;
}

static void forks_and_iterates(void)
{
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, keep_loader_and_fork_busy, NULL) == 0);
    await_test();
    is_over = 1;
    MUST(pthread_join(thread, NULL) == 0 && dlopen("libm.so.6", RTLD_NOW));
}

static void wait_in_malloc(int number)
{
    await_test();
    _exit(number != SIGSEGV);
}

static void *get_stuck_in_malloc(void *unused)
{
    handle(SIGSEGV, wait_in_malloc, 0);
    char *volatile unreadable = (char *)mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + 16;
    free(unreadable);
    return unused;
}

static void has_thread_stuck_in_malloc(void)
{
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, get_stuck_in_malloc, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static void *park_in_handler(void *unused)
{
    MUST(raise(SIGUSR1) == 0);
    return unused;
}

static void park(int number)
{
    stay(&number);
}

#ifdef LARGE_TLS
__thread char large[3 << 20];
#endif

static void has_thread_in_handler(void)
{
    pthread_t thread;
    handle(SIGUSR1, park, 0);
    MUST(pthread_create(&thread, NULL, park_in_handler, NULL) == 0);
    obeys();
}

static __thread int takes_backtraces;

#ifdef UNWINDING_MALLOC
void *__libc_malloc(size_t size); /* NOLINT(bugprone-reserved-identifier) */
void *malloc(size_t size)
{
    MUST(pthread_mutex_lock(&own_lock) == 0 &&
         (takes_backtraces ? poll(NULL, 0, 1) == 0 && dl_iterate_phdr(spin_in_callback, NULL) : 1));
    void *block = __libc_malloc(size);
    MUST(pthread_mutex_unlock(&own_lock) == 0);
    return block;
}
#endif

static void *allocate_with_backtraces(void *unused)
{
    for (takes_backtraces = 1; !is_over; usleep(50)) {
        void *volatile block = malloc(10);
        free(block);
    }
    return unused;
}

static void profiles_its_heap(void)
{
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, allocate_with_backtraces, NULL) == 0);
    await_test();
    is_over = 1;
    MUST(pthread_join(thread, NULL) == 0);
}

static void forks_in_dlopen(void)
{
    pthread_t thread;
    MUST(sem_init(&may_fork, 0, 0) == 0);
    MUST(pthread_create(&thread, NULL, fork_and_load, NULL) == 0);
    await_test();
    MUST(pthread_join(thread, NULL) == 0);
}

static int fork_in_callback(struct dl_phdr_info *module, size_t size, void *child)
{
    *(pid_t *)child = fork();
    return module && size;
}

/* The child has another tid, so it cannot give up the loader's lock. Prints its pid. */
static void orphans_the_loaders_lock(void)
{
    pid_t child = 0;
    dl_iterate_phdr(fork_in_callback, &child);
    if (child) {
        MUST(status_of(child) == 0);
        return;
    }
    dprintf(STDOUT_FILENO, "%d\n", getpid());
    await_test();
    _exit(0);
}

static void overwrite(uintptr_t address, char byte)
{
    int memory = open("/proc/self/mem", O_WRONLY);
    MUST(pwrite(memory, &byte, 1, (off_t)address) == 1 && close(memory) == 0);
}

static int fill_end_of_code(struct dl_phdr_info *module, size_t size, void *unused)
{
    for (const Elf64_Phdr *at = module->dlpi_phdr; at < module->dlpi_phdr + module->dlpi_phnum; at++) {
        uintptr_t end = module->dlpi_addr + at->p_vaddr + at->p_memsz;
        if (at->p_type == PT_LOAD && (at->p_flags & PF_X) && !strstr(module->dlpi_name, "vdso"))
            for (; end % 4096; end++)
                overwrite(end, 1);
    }
    return !size || unused;
}

static void has_no_room(void)
{
    dl_iterate_phdr(fill_end_of_code, NULL);
    await_test();
}

/* Takes away the name of a function that glibc 2.35 brought. */
static void has_old_glibc(void)
{
    Dl_info function;
    MUST(dladdr(dlsym(RTLD_DEFAULT, "_dl_find_object"), &function) && function.dli_sname);
    overwrite((uintptr_t)function.dli_sname, 'x');
    await_test();
}

static void keeps_dlerror(void)
{
    MUST(!dlopen("/no/such/library", RTLD_NOW));
    const char *message = dlerror();
    await_test();
    MUST(strstr(message, "/no/such/library") == message);
}

#ifdef AS_LIBRARY
__attribute__((constructor)) static void wait_in_constructor(void)
{
    await_test();
    MUST(!is_over);
}
#endif

static void stays_in_loader(void)
{
    leave_running(1);
    MUST(dlopen(scenario_arguments[0], RTLD_NOW) != NULL);
}

/* Has half of what it waits for, until its child sends the rest. */
static void waits_for_all(void)
{
    int ends[2];
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && write(ends[1], "a", 1) == 1);
    if (fork() == 0) {
        await_test();
        _exit(write(ends[1], "b", 1) != 1);
    }
    char both[2];
    MUST(recv(ends[0], both, sizeof both, MSG_WAITALL) == sizeof both);
}

/* Dies of the system call that has the given number. */
static void is_filtered(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (unsigned)strtol(scenario_arguments[0], NULL, 10), 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    if (scenario_arguments[1])
        leave_running(1);
    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    MUST(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){sizeof steps / sizeof *steps, steps}) == 0);
    obeys();
}

static void is_strict(void)
{
    MUST(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
    say("ready\n");
    char byte;
    syscall(SYS_exit, read(STDIN_FILENO, &byte, 1));
}

static void has_two_libcs(void)
{
    MUST(dlmopen(LM_ID_NEWLM, "libm.so.6", RTLD_NOW) != NULL);
    await_test();
}

int main(int argument_count, char **arguments)
{
    (void)argument_count;
    static const struct scenario scenarios[] = {
        SCENARIO(obeys),
        SCENARIO(keeps_dlerror),
        SCENARIO(races_for_the_loader),
        SCENARIO(forks_in_dlopen),
        SCENARIO(lingers_in_fork),
        SCENARIO(forks_and_iterates),
        SCENARIO(has_thread_in_handler),
        SCENARIO(has_thread_stuck_in_malloc),
        SCENARIO(profiles_its_heap),
        SCENARIO(sets_user),
        SCENARIO(orphans_the_loaders_lock),
        SCENARIO(has_no_room),
        SCENARIO(has_old_glibc),
        SCENARIO(has_many_threads),
        SCENARIO(is_crowded),
        SCENARIO(loses_main_thread),
        SCENARIO(churns),
        SCENARIO(computes),
        SCENARIO(allocates),
        SCENARIO(loads),
        SCENARIO(waits),
        SCENARIO(sleeps),
        SCENARIO(is_signalled),
        SCENARIO(stays_in_handler),
        SCENARIO(stays_in_callback),
        SCENARIO(stays_in_loader),
        SCENARIO(waits_for_all),
        SCENARIO(is_filtered),
        SCENARIO(is_strict),
        SCENARIO(has_two_libcs),
        {0},
    };
    return run_scenario(arguments, scenarios);
}
