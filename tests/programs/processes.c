/* The ways in which a process starts others, and ends. */
#include "scenario.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>

/* leak COUNT [HOW]: leaves COUNT unjoined, and ends in that way. */
static void leak(void)
{
    leave_unjoined((int)strtol(scenario_arguments[0], NULL, 10));
    const char *how = scenario_arguments[1] ? scenario_arguments[1] : "";
    if (!strcmp(how, "_exit"))
        _exit(7);
    if (!strcmp(how, "segv"))
        *(volatile int *)scenario_arguments[2] = 0;
    if (!strcmp(how, "abort"))
        abort();
    if (!strcmp(how, "kill"))
        raise(SIGKILL);
    if (!strcmp(how, "main_exit"))
        pthread_exit(NULL);
    if (!strcmp(how, "wait"))
        await_test();
}

/* Before and after, and for the child too. */
static void close_everything(void)
{
    leave_unjoined(1);
    closefrom(0);
    leave_unjoined(1);
    execl("/proc/self/exe", "processes", "leak", "3", NULL);
}

static void *fork_from_thread(void *unused)
{
    pid_t child = fork();
    if (child == 0) {
        leave_unjoined(3);
        return unused;
    }
    MUST(status_of(child) == 0);
    return unused;
}

/* The parent leaves 1 running; its children leave 2, 3 and 4 unjoined. */
static void forks(void)
{
    leave_running(1);
    pid_t child = fork();
    if (child == 0) {
        leave_unjoined(2);
        _exit(5);
    }
    status_of(child);
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, fork_from_thread, NULL) == 0 && pthread_join(thread, NULL) == 0);
    if ((child = _Fork()) == 0) {
        leave_unjoined(4);
        raise(SIGKILL);
    }
    status_of(child);
}

/* start HOW PROGRAM ARGUMENT... */
static void start(void)
{
    const char *how = scenario_arguments[0];
    char **command = scenario_arguments + 1;
    pid_t child = 0;
    leave_running(1);
    execv("/no/such/program", command);
    MUST(errno == ENOENT && execv("/dev/null", command) < 0 && errno == EACCES);
    if (!strcmp(how, "execv"))
        execv(command[0], command);
    if (!strcmp(how, "fexecve"))
        fexecve(open(command[0], O_RDONLY), command, environ);
    if (!strcmp(how, "execveat"))
        execveat(open("/", O_PATH), command[0] + 1, command, environ, 0);
    if (!strcmp(how, "posix_spawn"))
        MUST(posix_spawn(&child, command[0], NULL, NULL, command, environ) == 0);
    /* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork) */
    if (!strcmp(how, "vfork") && (child = vfork()) == 0) {
        execv(command[0], command);
        _exit(97);
    }
    MUST(child > 0 && status_of(child) == 0);
}

/* The daemon leaves 2 running before its parent exits, and 1 unjoined once the test lets it. */
static void daemonise(void)
{
    int ends[2];
    char byte;
    MUST(pipe(ends) == 0);
    if (fork() != 0) {
        close(ends[1]);
        MUST(read(ends[0], &byte, 1) == 0);
        return;
    }
    MUST(daemon(0, 1) == 0);
    leave_running(2);
    close(ends[1]);
    await_test();
    leave_unjoined(1);
    MUST(system("true") == 0); /* NOLINT(cert-env33-c) */
    puts("daemon done");
}

/* COUNT children, which leave 1 unjoined each. */
static void many_children(void)
{
    for (long i = strtol(scenario_arguments[0], NULL, 10); i > 0; i--) {
        pid_t child = fork();
        if (child == 0) {
            leave_unjoined(1);
            _exit(0);
        }
        MUST(status_of(child) == 0);
    }
}

/* Prints the number of each signal that it gets, until SIGRTMAX. */
static void count_signals(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    if (scenario_arguments[0])
        setpgid(0, 0);
    setlinebuf(stdout);
    puts("ready");
    for (siginfo_t info; sigwaitinfo(&all, &info) != SIGRTMAX;)
        printf("%d %d\n", info.si_signo, info.si_code == SI_QUEUE ? info.si_value.sival_int : 0);
}

int main(int count, char **arguments)
{
    (void)count;
    static const struct scenario scenarios[] = {
        SCENARIO(leak),      SCENARIO(close_everything), SCENARIO(forks),         SCENARIO(start),
        SCENARIO(daemonise), SCENARIO(many_children),    SCENARIO(count_signals), {0},
    };
    return run_scenario(arguments, scenarios);
}
