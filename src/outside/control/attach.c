#include "outside/control/attach.h"

#include "core/base/error.h"
#include "core/base/system.h"
#include "core/layout/attach_desk.h"
#include "outside/control/attach/agent_loader.h"
#include "outside/control/attach/fork_gate.h"
#include "outside/control/attach/heirs.h"
#include "outside/control/attach/helper.h"
#include "outside/control/attach/mending.h"
#include "outside/support/files.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define LEAVING "take the idle hooks out of"
#define DESK_FIELD(attachment, field) ((attachment)->desk + offsetof(struct attach_desk, field))

enum {
    ANSWER_PATIENCE_MS = 5000,
    /* Nothing tells of an exec. */
    LOOK_EVERY_MS = 200,
    /* A thread that is inside a hook needs only a CPU to leave it. */
    END_ATTEMPTS = 20,
    END_PAUSE_MS = 5,
    HEIR_ROUNDS = 3,
    /* Each may take the whole patience for a safe point, and the report waits meanwhile. */
    MOST_FAILED_HEIRS = 3,
};

struct desk_call {
    uint64_t function, argument, result_to;
};

static void plan_desk_call(struct errand *errand, uint64_t address, const void *context)
{
    (void)address;
    const struct desk_call *call = context;
    errand->calls[0] =
        (struct errand_call){call->function, .arguments = {call->argument}, .result_to = {call->result_to}};
}

/* The receipt is the function's argument too. Changing hooks takes the loader's lock on its list; and under other
 * threads it waits for the kernel, tens of milliseconds the first time. */
static enum grapnel_status send_to_desk(struct borrower *borrower, uint64_t function_at, uint64_t receipt,
                                        struct grapnel_error *error)
{
    struct desk_call call = {.argument = receipt, .result_to = MAILBOX(&borrower->site, result)};
    if (!borrower_read(borrower, function_at, &call.function, sizeof call.function))
        return borrower_fail_unanswered(borrower, error);
    return helper_send(borrower, &(struct errand_request){plan_desk_call, &call, .enters_loader = true}, receipt,
                       error);
}

/* The descriptors of a process whose first thread has ended can be reached only through another. */
static int open_descriptor_source(const struct target *target)
{
    const int of_thread = O_EXCL; /* PIDFD_THREAD */
    int tid = ((const struct user_target *)target)->proc_pid;
    return (int)SYSCALL(pidfd_open, tid, tid == target->pid ? 0 : of_thread);
}

static void hand_over_recording(const struct attachment *attachment, int source, uint64_t visit)
{
    /* The agent's own fork handlers are in place by now, but know nothing of a fork that began earlier. */
    if (!fork_gate_await_lull(attachment->borrower, DESK_PATIENCE_MS))
        return;
    int64_t number = -1;
    borrower_read(attachment->borrower, DESK_FIELD(attachment, socket), &number, sizeof number);
    AUTO_CLOSE int socket = (int)SYSCALL(pidfd_getfd, source, number, 0);
    struct descriptor_message message;
    descriptor_message_with(&message, attachment->host.memory_fd);
    /* Had the agent given up meanwhile, the number might be one of the program's sockets. */
    if (borrower_await(attachment->borrower, DESK_FIELD(attachment, offered_to), visit, 0))
        sendmsg(socket, &message.header, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static enum grapnel_status await_answer(const struct attachment *attachment, int source, uint64_t visit,
                                        struct grapnel_error *error)
{
    const struct borrower *borrower = attachment->borrower;
    bool is_handed_over = false;
    for (uint64_t deadline = system_milliseconds() + ANSWER_PATIENCE_MS;
         !borrower_await(borrower, DESK_FIELD(attachment, answered_to), visit, is_handed_over);) {
        if (!borrower_has_process(borrower) || system_milliseconds() >= deadline)
            return borrower_fail_unanswered(borrower, error);
        if (!is_handed_over &&
            (is_handed_over = borrower_await(borrower, DESK_FIELD(attachment, offered_to), visit, 1)))
            hand_over_recording(attachment, source, visit);
    }
    struct grapnel_error answer;
    if (!borrower_read(borrower, DESK_FIELD(attachment, answer), &answer, sizeof answer))
        return borrower_fail_unanswered(borrower, error);
    answer.message[sizeof answer.message - 1] = '\0';
    return answer.status == GRAPNEL_OK ? GRAPNEL_OK : FAIL(error, GRAPNEL_UNSUPPORTED, answer.message);
}

static struct process_row *find_command_row(const struct recording *recording)
{
    for (uint32_t chunk = 0; (chunk = recording_next(recording, chunk, CHUNK_PROCESS));) {
        struct process_row *row = recording_chunk(recording, chunk);
        if (row->is_command)
            return row;
    }
    return NULL;
}

static enum grapnel_status start_agent(struct attachment *attachment, struct grapnel_error *error)
{
    struct borrower *borrower = attachment->borrower;
    AUTO_CLOSE int source = open_descriptor_source(borrower->target);
    if (source < 0 || SYSCALL(pidfd_getfd, source, -1, 0) != -EBADF)
        return FAIL(error, GRAPNEL_UNSUPPORTED, "pidfd_getfd is missing or forbidden\n",
                    "it takes Linux 5.6, or 6.9 once the main thread has ended, and in a container CAP_SYS_PTRACE");
    TRY(agent_load(borrower, &attachment->desk, error));
    /* The thread that a killed command left waiting gives up within this time. */
    borrower_await(borrower, DESK_FIELD(attachment, busy_process), 0, 2 * DESK_PATIENCE_MS);
    uint64_t visit = borrower_new_receipt();
    TRY(send_to_desk(borrower, DESK_FIELD(attachment, begin), visit, error));
    TRY(await_answer(attachment, source, visit, error));
    attachment->is_hooked = true;
    /* So that whoever looks at the process next sees nothing of ours on a stack, and no thread of ours. */
    uint64_t unused = 0;
    TRY(helper_collect(borrower, visit, &unused, error));
    attachment->row = find_command_row(attachment->host.recording);
    return attachment->row ? GRAPNEL_OK : FAIL(error, GRAPNEL_BAD_FORMAT, "it overwrote grapnel's recording");
}

static enum grapnel_status attach_to(struct attachment *attachment, struct target *target, bool keep_released,
                                     struct grapnel_error *error)
{
    if (!(attachment->borrower = malloc(sizeof *attachment->borrower))) {
        target_close(target);
        return FAIL_NO_MEMORY(error);
    }
    attachment->pid = target->pid;
    attachment->process_fd = (int)SYSCALL(pidfd_open, target->pid, 0);
    TRY(borrower_open(attachment->borrower, target, error));
    TRY(recording_host_open(&attachment->host, TASK_THREADS, error));
    attachment->host.recording->keep_released = keep_released;
    /* Were we killed before the host's thread has vouched for the recording, the agent would never learn of it. */
    while (!attachment->host.recording->reader)
        sched_yield();
    proc_list_read(&attachment->seen);
    return start_agent(attachment, error);
}

static enum grapnel_status fail_for(int pid, const char *action, const struct grapnel_error *cause,
                                    struct grapnel_error *error)
{
    char number[16];
    snprintf(number, sizeof number, "%d", pid);
    return FAIL(error, cause->status, "cannot ", action, " process ", number, ": ", cause->message);
}

static void catch_requests_to_end(struct attachment *attachment)
{
    static const int requests[] = {SIGINT, SIGTERM, SIGHUP};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < LENGTH_OF(requests); i++) {
        struct sigaction action;
        if (sigaction(requests[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN) /* as under nohup */
            sigaddset(&signals, requests[i]);
    }
    pthread_sigmask(SIG_BLOCK, &signals, &attachment->signals_before);
    attachment->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

static enum grapnel_status open_process(int pid, struct target **target, struct grapnel_error *error)
{
    return target_open(&(struct target_options){.pid = pid, .skips_libc_lines = true, .interrupt_fd = -1}, target,
                       error);
}

enum grapnel_status attachment_begin(struct attachment *attachment, int pid, bool keep_released,
                                     struct grapnel_error *error)
{
    *attachment =
        (struct attachment){.host = {.memory_fd = -1, .socket_fd = -1, .bell_fd = -1}, .pid = pid, .process_fd = -1};
    catch_requests_to_end(attachment);
    struct target *target = NULL;
    TRY(open_process(pid, &target, error));
    struct grapnel_error cause;
    if (attach_to(attachment, target, keep_released, &cause) != GRAPNEL_OK)
        return fail_for(pid, "attach to", &cause, error);
    return GRAPNEL_OK;
}

struct stop_hook attachment_stop_hook(const struct attachment *attachment)
{
    return mending_hook(attachment->borrower);
}

static void note_if_ended(struct attachment *attachment)
{
    if (attachment->has_ended || borrower_has_process(attachment->borrower))
        return;
    attachment->has_ended = true;
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/exe", attachment->pid);
    struct process_row *row = attachment->row;
    bool has_exited = poll(&(struct pollfd){.fd = attachment->process_fd, .events = POLLIN}, 1, 0) > 0;
    if (row && !has_exited && system_read_link(path, row->next_executable, sizeof row->next_executable))
        row->end = END_EXEC;
}

bool attachment_serve(struct attachment *attachment, int milliseconds)
{
    enum {
        SIGNALS,
        PROCESS,
        BELL
    };
    struct pollfd inputs[] = {
        [SIGNALS] = {.fd = attachment->signal_fd, .events = POLLIN},
        [PROCESS] = {.fd = attachment->process_fd, .events = POLLIN},
        [BELL] = {.fd = attachment->host.bell_fd, .events = POLLIN},
    };
    poll(inputs, LENGTH_OF(inputs), milliseconds < 0 ? LOOK_EVERY_MS : LESSER(milliseconds, LOOK_EVERY_MS));
    struct signalfd_siginfo signal;
    if (inputs[SIGNALS].revents && read(attachment->signal_fd, &signal, sizeof signal) == sizeof signal)
        attachment->ending_signal = (int)signal.ssi_signo;
    note_if_ended(attachment);
    attachment->has_ended |= inputs[PROCESS].revents != 0;
    eventfd_t rings = 0;
    return inputs[BELL].revents && eventfd_read(attachment->host.bell_fd, &rings) == 0;
}

static enum grapnel_status stop_agent(const struct attachment *attachment, struct borrower *borrower,
                                      struct grapnel_error *error)
{
    uint64_t is_unmapped = false;
    for (int attempt = 0; !is_unmapped && attempt < END_ATTEMPTS; attempt++) {
        poll(NULL, 0, attempt ? END_PAUSE_MS : 0);
        uint64_t receipt = borrower_new_receipt();
        TRY(send_to_desk(borrower, DESK_FIELD(attachment, end), receipt, error));
        TRY(helper_collect(borrower, receipt, &is_unmapped, error));
    }
    return GRAPNEL_OK;
}

static enum grapnel_status leave_process(struct attachment *attachment, struct grapnel_error *error)
{
    struct grapnel_error cause;
    if (attachment->has_ended || stop_agent(attachment, attachment->borrower, &cause) == GRAPNEL_OK)
        return GRAPNEL_OK;
    note_if_ended(attachment);
    return attachment->has_ended ? GRAPNEL_OK : fail_for(attachment->pid, LEAVING, &cause, error);
}

/* A fork leaves the desk at the same address. */
static enum grapnel_status leave_heir(const struct attachment *attachment, int pid, struct grapnel_error *error)
{
    struct grapnel_error cause;
    struct target *target = NULL;
    enum grapnel_status status = open_process(pid, &target, &cause);
    if (status == GRAPNEL_OK) {
        struct borrower borrower;
        status = borrower_open(&borrower, target, &cause);
        /* Asked again, now that the borrower is tied to one image. */
        if (status == GRAPNEL_OK && process_is_heir(pid, attachment->host.memory_fd))
            status = stop_agent(attachment, &borrower, &cause);
        borrower_close(&borrower);
    }
    return status == GRAPNEL_OK || !process_is_heir(pid, attachment->host.memory_fd)
               ? GRAPNEL_OK
               : fail_for(pid, LEAVING, &cause, error);
}

/* Each round finds those that the last one's heirs forked before their turn. The error is of the last failure. */
static enum grapnel_status leave_heirs(struct attachment *attachment, struct grapnel_error *error)
{
    unsigned failures = 0;
    for (size_t round = 0, count = 1; count && round < HEIR_ROUNDS; round++) {
        CLEANUP(proc_list_free) struct proc_list heirs;
        heirs_find(&attachment->seen, attachment->host.memory_fd, &heirs);
        count = heirs.processes.count;
        for (size_t i = 0; i < count && failures < MOST_FAILED_HEIRS; i++)
            failures += leave_heir(attachment, heirs.processes.items[i].proc_pid, error) != GRAPNEL_OK;
    }
    return failures ? GRAPNEL_UNSAFE : GRAPNEL_OK;
}

enum grapnel_status attachment_end(struct attachment *attachment, struct grapnel_error *error)
{
    if (!attachment->is_hooked)
        return GRAPNEL_OK;
    attachment->is_hooked = false;
    attachment->host.recording->closed = true;
    enum grapnel_status status = leave_process(attachment, error);
    enum grapnel_status of_heirs = leave_heirs(attachment, status == GRAPNEL_OK ? error : NULL);
    return status == GRAPNEL_OK ? of_heirs : status;
}

void attachment_close(struct attachment *attachment)
{
    attachment_end(attachment, NULL);
    recording_host_close(&attachment->host);
    if (attachment->borrower)
        borrower_close(attachment->borrower);
    free(attachment->borrower);
    proc_list_free(&attachment->seen);
    close_at(&attachment->process_fd);
    close_at(&attachment->signal_fd);
    pthread_sigmask(SIG_SETMASK, &attachment->signals_before, NULL);
}
