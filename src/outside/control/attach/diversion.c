#include "outside/control/attach/diversion.h"

#include "core/base/error.h"
#include "outside/control/attach/dispatch.h"
#include "outside/control/attach/mending.h"
#include "outside/control/attach/safe_point.h"
#include "outside/control/attach/sandbox.h"
#include "outside/target/proc.h"
#include "outside/target/registers.h"

#include <errno.h>
#include <linux/rseq.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SIGNAL_BIT(number) (1ULL << ((number)-1))

enum {
    SIGSETXID = 33, /* glibc's own */
    STOPS_OF_A_SLEEP = 8,
    SETTLING_US = 20,
};

/* A fault that is blocked kills at once; and setuid waits for every thread, with a lock held that dlopen needs. */
static const uint64_t never_blocked = SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) |
                                      SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS) |
                                      SIGNAL_BIT(SIGSETXID);

struct attempt {
    struct diversion *diversion;
    bool is_first, needs_another;
    enum grapnel_status status;
    struct grapnel_error *error;
};

/* The kernel would not abort a sequence that the thread comes back into from elsewhere. */
static bool may_be_in_restartable_sequence(const struct borrower *borrower, int tid)
{
    const int get_configuration = 0x420f; /* PTRACE_GET_RSEQ_CONFIGURATION, whose answer begins with the address */
    uint64_t area = 0;
    uint64_t sequence = 0;
    ptrace(get_configuration, tid, sizeof area, &area);
    return area && borrower_read(borrower, area + offsetof(struct rseq, rseq_cs), &sequence, sizeof sequence) &&
           sequence;
}

static const char *obstacle_of(const struct diversion *diversion, const struct capture *capture, struct cursor stack)
{
    struct borrower *borrower = diversion->borrower;
    struct target *target = borrower->target;
    if (!dispatch_is_own_stop(capture->tid))
        return "taking a signal";
    const char *obstacle = errand_obstacle(capture->tid);
    if (obstacle)
        return obstacle;
    if (diversion->request->helper)
        return extent_holds(borrower->site.code, capture->call.pc) ? NULL : "taking a signal";
    struct halted_call call = {capture->call.number, capture->call.arguments[1],
                               stopped_call_was_waiting(&capture->call)};
    if (call.number < 0 && may_be_in_restartable_sequence(borrower, capture->tid))
        return "in a restartable sequence";
    struct target_thread thread = {.tid = capture->tid};
    struct buffer_memory copy = buffer_memory_over(stack.data, stack.left, stack.address);
    struct cursor words = cursor_over(capture->registers.words, capture->registers.size, 0);
    if (registers_from_linux(target->cpu, words, &target->moment, &thread))
        target_walk_from(target, &thread, &copy.memory, NULL, NULL);
    return safe_point_obstacle(target, &borrower->site, capture->tid, thread.stack, call);
}

static bool send_away(const struct diversion *diversion, struct capture *capture)
{
    const struct attach_site *site = &diversion->borrower->site;
    struct errand errand = {.dlerror_offset = site->dlerror_offset,
                            .errno_location = site->functions.__errno_location,
                            .receipt_to = MAILBOX(site, receipt),
                            .receipt = diversion->receipt};
    diversion->request->plan(&errand, errand_address(capture->registers.words), diversion->request->context);
    return dispatch_write(capture->tid, site->mailbox, &(struct mailbox){0}, offsetof(struct mailbox, gate)) &&
           dispatch_errand(capture, &errand, site->code.start, ~never_blocked);
}

/* While it is stopped, it can start no other. */
static bool is_lone_thread(int tid)
{
    struct proc_process process;
    return proc_process_read(tid, &process) && process.threads == 1;
}

static enum grapnel_status divert(struct diversion *diversion, struct capture *capture, struct cursor stack,
                                  struct grapnel_error *error)
{
    struct borrower *borrower = diversion->borrower;
    if (!borrower_has_process(borrower))
        return borrower_fail_unanswered(borrower, error);
    diversion->was_running = capture->call.number < 0;
    diversion->obstacle = "in the midst of a large read or write";
    if (mend_transfer(borrower, capture))
        return GRAPNEL_OK;
    if ((diversion->obstacle = obstacle_of(diversion, capture, stack)))
        return GRAPNEL_OK;
    if (diversion->request->is_for_lone_thread && !is_lone_thread(capture->tid))
        return FAIL(error, GRAPNEL_NOT_FOUND, "it has just started a thread\n", "try again");
    TRY(sandbox_check(capture->tid, error));
    if (!dispatch_write_code(capture->tid, &borrower->site))
        return FAIL(error, GRAPNEL_DENIED, "its code cannot be written: ", strerror(errno), "\n", START_UNDER_GRAPNEL);
    diversion->is_sent = send_away(diversion, capture);
    diversion->obstacle = "at the end of its stack";
    return GRAPNEL_OK;
}

/* Where the kernel forgets a call, it does not tell whether a sleep has begun. But one that goes on is turned into
 * restart_syscall, which knows the time that is left. One that is seen waiting instead is only moments old. */
static bool hides_time_left(const struct stopped_call *call)
{
    return stopped_calls_are_forgotten && call->result == RESTART_WITH_TIME_LEFT && call->number != SYS_restart_syscall;
}

static void on_stop(struct capture *capture, struct cursor stack, void *context)
{
    struct attempt *attempt = context;
    attempt->needs_another = !attempt->diversion->request->helper && hides_time_left(&capture->call) &&
                             (attempt->is_first || capture->call.is_doubtful);
    if (attempt->needs_another)
        attempt->diversion->obstacle = "between two sleeps, or gets no CPU";
    else
        attempt->status = divert(attempt->diversion, capture, stack, attempt->error);
}

static int stop(struct attempt *attempt, int tid)
{
    const struct process_target *process = (const struct process_target *)attempt->diversion->borrower->target;
    struct capture capture = {.tid = tid};
    capture_threads(&(struct capture_request){
        .captures = &capture, .count = 1, .mappings = &process->mappings, .hook = {on_stop, attempt}});
    free((void *)capture.stack.data);
    return capture.failure;
}

enum grapnel_status diversion_try(struct diversion *diversion, int tid, struct grapnel_error *error)
{
    struct attempt attempt = {.diversion = diversion, .is_first = true, .error = error};
    diversion->was_running = false;
    int failure = stop(&attempt, tid);
    attempt.is_first = false;
    for (int stops = 1; !failure && attempt.needs_another && stops < STOPS_OF_A_SLEEP; stops++) {
        usleep(SETTLING_US);
        failure = stop(&attempt, tid);
    }
    if (failure == ENOMEM)
        return FAIL_NO_MEMORY(error);
    if (failure == EPERM)
        diversion->obstacle = "refusing ptrace";
    return attempt.status;
}
