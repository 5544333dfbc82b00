/* Opens a live process, and lists its threads and modules. */
#include "outside/target/process/process.h"

#include "core/arch/host.h"
#include "core/base/error.h"
#include "core/base/system.h"
#include "outside/support/files.h"
#include "outside/support/shortage.h"
#include "outside/target/kinds.h"
#include "outside/target/proc.h"
#include "outside/target/system_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum {
    STOP_PATIENCE_MS = 1000,
    OPEN_ATTEMPTS = 8 /* a thread may end as we go through it */
};

static size_t read_process(struct target *target, uint64_t address, void *into, size_t size)
{
    ssize_t count = pread(((struct process_target *)target)->memory, into, size, (off_t)address);
    shortage_note(count < 0 && errno != EIO ? errno : 0); /* here that means unmapped */
    return (size_t)GREATER(count, 0);
}

static void forget_memory(struct process_target *process)
{
    close_at(&process->memory);
    mappings_free(&process->mappings);
    free(process->maps);
    process->maps = NULL;
}

static void close_process(struct target *target)
{
    struct process_target *process = (struct process_target *)target;
    forget_memory(process);
    close_at(&process->tasks);
    user_close(&process->user);
}

static int open_in_proc(int pid, const char *name, int flags)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return NOTED(open(path, O_RDONLY | O_CLOEXEC | flags));
}

bool process_describe_thread(struct process_target *process, struct target_thread *thread, const struct task_view *view)
{
    struct arena *moment = &process->user.target.moment;
    struct task_view *kept = thread->own ? (struct task_view *)thread->own : arena_allocate(moment, sizeof *kept);
    if (!kept)
        return false;
    *kept = *view;
    thread->own = (uintptr_t)kept;
    thread->name = kept->name;
    thread->state = process->is_our_tracee && view->state != 'D' ? NULL : task_state_text(view->state);
    thread->system_call = system_call_name(view->system_call, moment);
    thread->registers = (struct registers){.pc = view->pc};
    if (view->is_off_cpu)
        registers_set(&thread->registers, HOST_CPU.sp, view->sp);
    return true;
}

static bool add_described_thread(struct process_target *process, int tid)
{
    CLEANUP(task_files_close) struct task_files files = task_files_open(process->tasks, tid);
    struct task_view view;
    struct target_thread thread = {.tid = tid};
    return !task_look(&files, &view) ||
           (process_describe_thread(process, &thread, &view) && VECTOR_ADD(&process->user.target.threads, thread));
}

static enum grapnel_status list_threads(struct process_target *process, struct grapnel_error *error)
{
    struct target *target = &process->user.target;
    target->modules.count = 0;
    target_forget(target);
    CLEANUP(tid_list_free) struct tid_list list;
    if (!tasks_list(process->tasks, &list))
        return FAIL_NO_MEMORY(error);
    VECTOR_FOR_EACH (tid, &list.tids) {
        /* Only the first can linger as a zombie. */
        bool is_deferred = target->options.defers_threads && !target->options.keeps_stopped && *tid != target->pid;
        if (!(is_deferred ? VECTOR_ADD(&target->threads, (struct target_thread){.tid = *tid})
                          : add_described_thread(process, *tid)))
            return FAIL_NO_MEMORY(error);
    }
    if (target->threads.count)
        return GRAPNEL_OK;
    return process_refuse(target->pid, GRAPNEL_NOT_FOUND,
                          list.tids.count
                              ? "it has ended, and is a zombie\nlook at its parent, which has not waited for it"
                              : "it has ended\nto catch a crash, use `grapnel bt -- CMD`",
                          error);
}

/* Once the main thread has ended, the process's own folder in /proc is empty. False with errno set. */
static bool open_memory(struct process_target *process, int tid)
{
    forget_memory(process);
    process->user.proc_pid = tid;
    if ((process->memory = open_in_proc(tid, "mem", 0)) < 0)
        return false;
    uint8_t vector[1024];
    AUTO_CLOSE int fd = open_in_proc(tid, "auxv", 0);
    ssize_t size = NOTED(read(fd, vector, sizeof vector));
    user_read_auxiliary(&process->user, cursor_over(vector, (size_t)GREATER(size, 0), 0));
    process->maps = file_read("/proc/%d/maps", tid);
    errno = ESRCH;
    return process->maps && faccessat(process->tasks, ".", F_OK, 0) == 0;
}

static bool is_32_bits(int tid)
{
    uint8_t identity[EI_NIDENT];
    AUTO_CLOSE int fd = open_in_proc(tid, "exe", 0);
    return NOTED(read(fd, identity, sizeof identity)) == sizeof identity && identity[EI_CLASS] == ELFCLASS32;
}

static enum grapnel_status list_modules(struct process_target *process, struct grapnel_error *error)
{
    struct target *target = &process->user.target;
    bool is_open = false;
    for (size_t i = 0; !is_open && i < LESSER(target->threads.count, (size_t)OPEN_ATTEMPTS); i++)
        is_open = open_memory(process, target->threads.items[i].tid);
    if (!is_open) {
        bool is_denied = status_from_errno(errno) == GRAPNEL_DENIED;
        AUTO_FREE char *status = file_read("/proc/%d/status", process->user.proc_pid);
        if (status && !proc_field(status, "VmSize:"))
            return process_refuse(target->pid, GRAPNEL_UNSUPPORTED,
                                  "it is a kernel thread, or is ending\nits kernel stack is in /proc/PID/stack", error);
        return is_denied ? process_denied(process->user.proc_pid, status, error)
                         : process_refuse(target->pid, GRAPNEL_NOT_FOUND, "it has ended", error);
    }
    if (is_32_bits(process->user.proc_pid))
        return process_refuse(target->pid, GRAPNEL_UNSUPPORTED, "it is a 32-bit program\nuse gdb for this one", error);
    if (!mappings_from_text(&process->mappings, process->maps))
        return FAIL_NO_MEMORY(error);
    return user_modules_from_mappings(&process->user, &process->mappings, error);
}

static bool is_stopped(const struct target *target)
{
    VECTOR_FOR_EACH (thread, &target->threads)
        if (!strchr("Tt", ((const struct task_view *)thread->own)->state))
            return false;
    return true;
}

static enum grapnel_status stop_process(struct process_target *process, struct grapnel_error *error)
{
    struct target *target = &process->user.target;
    if (kill(target->pid, SIGSTOP) != 0)
        return process_refuse(target->pid, status_from_errno(errno), "it may not be stopped\nleave out --keep-stopped",
                              error);
    process->was_stopped_by_us = true;
    uint64_t deadline = system_milliseconds() + STOP_PATIENCE_MS;
    while (!is_stopped(target) && system_milliseconds() < deadline) {
        poll(NULL, 0, 1);
        TRY(list_threads(process, error));
    }
    return list_modules(process, error);
}

static enum grapnel_status hold_process(struct target *target, struct grapnel_error *error)
{
    struct process_target *process = (struct process_target *)target;
    TRY(list_threads(process, error));
    TRY(list_modules(process, error));
    return target->options.keeps_stopped && !is_stopped(target) ? stop_process(process, error) : GRAPNEL_OK;
}

static enum grapnel_status run_process(struct target *target, struct grapnel_error *error)
{
    struct process_target *process = (struct process_target *)target;
    if (process->was_stopped_by_us)
        kill(target->pid, SIGCONT);
    process->was_stopped_by_us = false;
    AUTO_CLOSE int ended = (int)SYSCALL(pidfd_open, target->pid, 0);
    struct pollfd inputs[] = {{.fd = target->options.interrupt_fd, .events = POLLIN}, {.fd = ended, .events = POLLIN}};
    if (poll(inputs, LENGTH_OF(inputs), -1) < 0 && errno != EINTR)
        return FAIL(error, status_from_errno(errno), "cannot wait: ", strerror(errno));
    return GRAPNEL_OK;
}

static enum grapnel_status name_in_process(struct target *target, const struct target_module *module,
                                           struct frame *frame, bool is_return_address, struct grapnel_error *error)
{
    (void)module;
    const struct process_target *process = (struct process_target *)target;
    return frame_name_in_process(frame, is_return_address, &target->files, process->user.proc_pid, process->inner_pid,
                                 error);
}

static enum grapnel_status open_process(const struct target_options *options, bool is_our_tracee,
                                        struct target **opened, struct grapnel_error *error)
{
    static const struct target_operations operations = {.read = read_process,
                                                        .close = close_process,
                                                        .hold = hold_process,
                                                        .run = run_process,
                                                        .read_registers = process_read_registers,
                                                        .walk = process_walk,
                                                        .open_module = user_open_module,
                                                        .name = name_in_process};
    AUTO_FREE char *status = file_read("/proc/%d/status", options->pid);
    if (!status && kill(options->pid, 0) != 0 && errno == ESRCH)
        return process_refuse(options->pid, GRAPNEL_NOT_FOUND, "there is no such process\nfind its pid with pgrep",
                              error);
    if (!status)
        return process_refuse(options->pid, GRAPNEL_DENIED,
                              "/proc is not mounted, or hides it (hidepid)\nmount /proc, or run grapnel as root",
                              error);
    struct process_target *process = target_create(sizeof *process, &operations, options);
    if (!process)
        return FAIL_NO_MEMORY(error);
    struct target *target = *opened = &process->user.target;
    target->cpu = &HOST_CPU;
    target->pid = (int)proc_number(proc_field(status, "Tgid:"), (uint64_t)options->pid);
    process->inner_pid = proc_inner_pid(proc_field(status, "NStgid:")) ?: target->pid;
    process->memory = -1;
    process->tasks = open_in_proc(target->pid, "task", O_DIRECTORY);
    process->is_our_tracee = is_our_tracee;
    return hold_process(target, error);
}

enum grapnel_status process_target_open(const struct target_options *options, struct target **target,
                                        struct grapnel_error *error)
{
    return open_process(options, false, target, error);
}

enum grapnel_status process_target_open_traced(const struct target_options *options, struct target **target,
                                               struct grapnel_error *error)
{
    return open_process(options, true, target, error);
}
