#include "outside/control/traced_stop.h"

#include "core/base/error.h"
#include "core/base/system.h"
#include "outside/control/leak_sanitizer.h"
#include "outside/support/files.h"
#include "outside/target/fault.h"
#include "outside/target/process/process.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

enum {
    DEATH_PATIENCE_MS = 200,
    DUMPED_CORE = 0x200,
    KILLED_BY_SIGNAL = 0x400,
    KILLED_BY_SECCOMP = 3 /* as its mode */
};

/* A fault that is blocked or ignored has had its action reset by now. */
static bool is_fatal(int tid, int signal)
{
    if (!fault_is_crash(signal))
        return false;
    AUTO_FREE char *status = file_read("/proc/%d/status", tid);
    return status && !proc_has_signal(status, "SigCgt:", signal) && !proc_has_signal(status, "SigIgn:", signal);
}

static void list_threads(int tid, struct tid_list *list)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task", tid);
    AUTO_CLOSE int tasks = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    tasks_list(tasks, list);
}

/* Any of them could end the process while we read it. Returns one of them, or 0. */
static int stop_other_threads(int tid)
{
    CLEANUP(tid_list_free) struct tid_list list;
    list_threads(tid, &list);
    int stopped = 0;
    VECTOR_FOR_EACH (other, &list.tids)
        if (*other != tid && ptrace(PTRACE_INTERRUPT, *other, NULL, NULL) == 0)
            stopped = *other;
    return stopped;
}

static void mark_faulting_thread(struct target *target, int tid, const siginfo_t *info)
{
    for (size_t i = 0; i < target->threads.count; i++) {
        if (target->threads.items[i].tid == tid) {
            target_read_registers(target, &target->threads.items[i], NULL);
            fault_describe(target, cursor_over(info, sizeof *info, 0), &target->threads.items[i]);
            target_put_first(target, i);
            return;
        }
    }
}

static void report(struct traced_stops *stops, int tid, const siginfo_t *info)
{
    const struct crash_watch_options *options = stops->options;
    (void)VECTOR_ADD(&stops->reported, proc_status_number(tid, "Tgid:"));
    struct target_options target_options = options->target;
    target_options.pid = tid;
    struct target *target = NULL;
    struct grapnel_error error;
    bool is_open = process_target_open_traced(&target_options, &target, &error) == GRAPNEL_OK;
    if (is_open)
        mark_faulting_thread(target, tid, info);
    options->on_crash(is_open ? target : NULL, &error, options->context);
    target_close(target);
}

static bool is_held_alive(int tid)
{
    siginfo_t info;
    return ptrace(PTRACE_GETSIGINFO, tid, NULL, &info) == 0 && info.si_code >> 8 != PTRACE_EVENT_EXIT;
}

static void report_crash(struct traced_stops *stops, int tid, int signal)
{
    int other = stop_other_threads(tid);
    siginfo_t info = {0};
    ptrace(PTRACE_GETSIGINFO, tid, NULL, &info);
    report(stops, tid, &info);

    /* The first process of a namespace would survive its fault, again and again, for as long as it is traced. */
    ptrace(PTRACE_DETACH, tid, NULL, (long)signal);
    /* The others must not go on before the signal has killed them. */
    uint64_t deadline = system_milliseconds() + DEATH_PATIENCE_MS;
    while (other && is_held_alive(other) && system_milliseconds() < deadline)
        poll(NULL, 0, 1);
}

static unsigned long flags_of(int tid)
{
    AUTO_FREE char *stat = file_read("/proc/%d/task/%d/stat", tid, tid);
    return stat ? proc_stat_number(stat, STAT_FLAGS) : 0;
}

static int *find_reported(const struct traced_stops *stops, int pid)
{
    VECTOR_FOR_EACH (reported, &stops->reported)
        if (*reported == pid)
            return reported;
    return NULL;
}

/* A signal that nothing may catch, as from seccomp, is not shown to a tracer. But each thread stops as it exits, and
 * the first to do so is held while all are read. */
static void report_unseen_crash(struct traced_stops *stops, int tid, int status)
{
    if (!WIFSIGNALED(status) || !fault_is_crash(WTERMSIG(status)) || !(flags_of(tid) & KILLED_BY_SIGNAL) ||
        find_reported(stops, proc_status_number(tid, "Tgid:")))
        return;
    siginfo_t info = {.si_signo = WTERMSIG(status)};
    CLEANUP(tid_list_free) struct tid_list list;
    list_threads(tid, &list);
    VECTOR_FOR_EACH (other, &list.tids) {
        bool is_forbidden = proc_status_number(*other, "Seccomp:") == KILLED_BY_SECCOMP;
        if (is_forbidden)
            info.si_code = FAULT_SECCOMP;
        if (is_forbidden || flags_of(*other) & DUMPED_CORE)
            tid = *other;
    }
    report(stops, tid, &info);
}

static void note_event(struct traced_stops *stops, int tid, int event)
{
    unsigned long message = 0;
    if ((event != PTRACE_EVENT_EXIT && !stops->reported.count) || ptrace(PTRACE_GETEVENTMSG, tid, NULL, &message) != 0)
        return;
    int *reused = event <= PTRACE_EVENT_CLONE ? find_reported(stops, (int)message) : NULL;
    if (reused)
        *reused = stops->reported.items[--stops->reported.count];
    if (event == PTRACE_EVENT_EXIT)
        report_unseen_crash(stops, tid, (int)message);
}

static void leave_to_sanitizer(const struct crash_watch_options *options, int pid)
{
    char number[16];
    snprintf(number, sizeof number, "%d", pid);
    struct grapnel_error error;
    (void)FAIL(&error, GRAPNEL_UNSAFE, "not watching process ", number, ": its LeakSanitizer would fail under ptrace\n",
               "the sanitizer prints the stack of a fault itself");
    options->on_crash(NULL, &error, options->context);
    ptrace(PTRACE_DETACH, pid, NULL, 0L);
}

int traced_stop_handle(struct traced_stops *stops, int tid, int status)
{
    if (resumed_calls_handle(&stops->resumed, tid, status))
        return 0;
    int signal = WSTOPSIG(status);
    int event = status >> 16;
    if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
        ptrace(PTRACE_LISTEN, tid, NULL, NULL);
        return signal;
    }
    if (event == PTRACE_EVENT_EXEC && leak_sanitizer_is_in(tid)) {
        leave_to_sanitizer(stops->options, tid);
    } else if (!event && is_fatal(tid, signal)) {
        report_crash(stops, tid, signal);
    } else {
        /* A signal that is ignored never reaches a thread, unless it is traced. */
        if (event && event != PTRACE_EVENT_STOP)
            note_event(stops, tid, event);
        else
            resumed_calls_undo_interruption(&stops->resumed, tid, event ? 0 : signal);
        ptrace(PTRACE_CONT, tid, NULL, event ? 0L : (long)signal);
    }
    return 0;
}

void traced_stops_close(struct traced_stops *stops)
{
    struct resumed_calls *resumed = &stops->resumed;
    resumed->is_closing = true;
    while (resumed->calls.each.count) {
        int tid = resumed->calls.each.items[0].tid;
        int status = 0;
        if (ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) == 0 && waitpid(tid, &status, __WALL) == tid &&
            WIFSTOPPED(status))
            traced_stop_handle(stops, tid, status);
        else
            resumed_calls_forget(resumed, tid);
    }
    free(resumed->calls.each.items);
    free(resumed->ended.each.items);
    free(stops->reported.items);
}
