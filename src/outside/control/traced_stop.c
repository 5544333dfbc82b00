#include "outside/control/traced_stop.h"

#include "core/base/error.h"
#include "core/base/system.h"
#include "outside/support/files.h"
#include "outside/symbols/sections.h"
#include "outside/target/fault.h"
#include "outside/target/process/process.h"
#include "outside/target/process/tracee.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

enum {
    DEATH_PATIENCE_MS = 200
};

static bool has_signal(const char *status, const char *label, int signal)
{
    const char *set = proc_field(status, label);
    return set && strtoull(set, NULL, 16) >> (signal - 1) & 1;
}

/* A fault that is blocked or ignored has had its action reset by now. */
static bool is_fatal(int tid, int signal)
{
    if (!fault_is_crash(signal))
        return false;
    AUTO_FREE char *status = file_read("/proc/%d/status", tid);
    return status && !has_signal(status, "SigCgt:", signal) && !has_signal(status, "SigIgn:", signal);
}

/* Any of them could end the process while we read it. Returns one of them, or 0. */
static int stop_other_threads(int tid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task", tid);
    AUTO_CLOSE int tasks = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    CLEANUP(tid_list_free) struct tid_list list;
    tasks_list(tasks, &list);
    int stopped = 0;
    VECTOR_FOR_EACH (other, &list.tids)
        if (*other != tid && ptrace(PTRACE_INTERRUPT, *other, NULL, NULL) == 0)
            stopped = *other;
    return stopped;
}

static void mark_faulting_thread(struct target *target, int tid)
{
    siginfo_t info = {0};
    ptrace(PTRACE_GETSIGINFO, tid, NULL, &info);
    for (size_t i = 0; i < target->threads.count; i++) {
        if (target->threads.items[i].tid == tid) {
            target_read_registers(target, &target->threads.items[i], NULL);
            fault_describe(target, cursor_over(&info, sizeof info, 0), &target->threads.items[i]);
            target_put_first(target, i);
            return;
        }
    }
}

static void report_crash(const struct crash_watch_options *options, int tid, int signal)
{
    int other = stop_other_threads(tid);
    struct target_options target_options = options->target;
    target_options.pid = tid;
    struct target *target = NULL;
    struct grapnel_error error;
    bool is_open = process_target_open_traced(&target_options, &target, &error) == GRAPNEL_OK;
    if (is_open)
        mark_faulting_thread(target, tid);
    options->on_crash(is_open ? target : NULL, &error, options->context);
    target_close(target);

    /* The first process of a namespace would survive its fault, again and again, for as long as it is traced. */
    ptrace(PTRACE_DETACH, tid, NULL, (long)signal);
    /* The others must not go on before the signal has killed them. */
    struct tracee_registers registers;
    uint64_t deadline = system_milliseconds() + DEATH_PATIENCE_MS;
    while (other && tracee_read_registers(other, &registers) && system_milliseconds() < deadline)
        poll(NULL, 0, 1);
}

/* LeakSanitizer traces the program's threads at exit, and fails the program if it cannot. */
static bool has_leak_sanitizer(int pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/exe", pid);
    CLEANUP(elf_file_close) struct elf_file file;
    if (elf_file_adopt(&file, file_open_regular(path), path, NULL) != GRAPNEL_OK)
        return false;
    struct section names = section_read_named(&file, ".dynstr", NULL);
    static const char *const marks[] = {"__asan_init", "__lsan_init", "liblsan.so"};
    bool is_marked = false;
    for (size_t i = 0; names.size && i < LENGTH_OF(marks); i++)
        is_marked |= memmem(names.data, names.size, marks[i], strlen(marks[i])) != NULL;
    free(names.buffer);
    return is_marked;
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

int traced_stop_handle(const struct crash_watch_options *options, int tid, int status)
{
    int signal = WSTOPSIG(status);
    int event = status >> 16;
    if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
        ptrace(PTRACE_LISTEN, tid, NULL, NULL);
        return signal;
    }
    if (event == PTRACE_EVENT_EXEC && has_leak_sanitizer(tid)) {
        leave_to_sanitizer(options, tid);
    } else if (!event && is_fatal(tid, signal)) {
        report_crash(options, tid, signal);
    } else {
        /* A signal that is ignored never reaches a thread, unless it is traced. */
        struct tracee_registers registers;
        if (!event && tracee_read_registers(tid, &registers))
            tracee_undo_interruption(tid, &registers);
        ptrace(PTRACE_CONT, tid, NULL, event ? 0L : (long)signal);
    }
    return 0;
}
