#include "outside/control/attach/helper.h"

#include "core/base/error.h"
#include "core/base/system.h"
#include "outside/target/proc.h"

#include <poll.h>
#include <pthread.h>

enum {
    PATIENCE_MS = 5000,
    STACK_SIZE = 2 << 20,
};

/* It waits on its own handle, which the next errand clears. If none comes, it ends by itself. */
static void plan_helper(struct errand *errand, uint64_t address, const void *context)
{
    _Static_assert(sizeof(pthread_attr_t) <= sizeof errand->text, "the attributes fit");
    const struct borrower *borrower = context;
    const struct attach_site *site = &borrower->site;
    const __typeof__(site->functions) *libc = &site->functions;
    uint64_t attributes = address + offsetof(struct errand, text);
    /* It is recursive, so once it is had, pthread_create does not wait for it. A stack size of 0 is ignored. */
    uint64_t lock = site->loader_locks[LOCK_OF_TLS];
    const struct errand_call calls[] = {
        {libc->pthread_attr_init, .arguments = {attributes}},
        {libc->pthread_attr_setdetachstate, .arguments = {attributes, PTHREAD_CREATE_DETACHED}},
        {libc->pthread_attr_setstacksize,
         .arguments = {attributes, borrower->helper_needs_usual_stack ? 0 : STACK_SIZE}},
        {libc->pthread_mutex_trylock, .skips = 2, .arguments = {lock}, .result_to = {MAILBOX(site, busy)}},
        {libc->pthread_create,
         .arguments = {MAILBOX(site, handle), attributes, attach_site_label(site, errand_wait), MAILBOX(site, handle)},
         .result_to = {MAILBOX(site, result)}},
        {libc->pthread_mutex_unlock, .arguments = {lock}},
    };
    memcpy(errand->calls, calls, sizeof calls);
}

/* 0 until it sleeps. */
static int find_sleeper(const struct borrower *borrower)
{
    VECTOR_FOR_EACH (thread, &borrower->target->threads) {
        const struct task_view *view = borrower_view_of(thread);
        if (view->is_off_cpu && view->system_call >= 0 && view->arguments[0] == MAILBOX(&borrower->site, handle))
            return thread->tid;
    }
    return 0;
}

/* The kernel clears a thread's tid as it ends. */
static bool has_ended(const struct borrower *borrower, uint64_t handle)
{
    int32_t tid = 0;
    return borrower->site.tid_offset &&
           (!borrower_read(borrower, handle + borrower->site.tid_offset, &tid, sizeof tid) || tid <= 0);
}

/* Leaves `borrower->helper` 0 if another try may do better. */
static enum grapnel_status start_helper(struct borrower *borrower, struct grapnel_error *error)
{
    uint64_t failure = 0;
    uint64_t handle = 0;
    if (borrower->site.has_suspending_collector)
        return FAIL(error, GRAPNEL_UNSAFE, "its garbage collector suspends threads with signals\n",
                    START_UNDER_GRAPNEL);
    struct errand_request request = {plan_helper, borrower, .enters_loader = true};
    TRY(borrower_run(borrower, &request, &failure, error));
    borrower_read(borrower, MAILBOX(&borrower->site, handle), &handle, sizeof handle);
    if (borrower_found_busy(borrower))
        return GRAPNEL_OK;
    /* Its thread-local variables do not fit. */
    if ((int)failure == EINVAL && !borrower->helper_needs_usual_stack) {
        borrower->helper_needs_usual_stack = true;
        return GRAPNEL_OK;
    }
    if ((int)failure || !handle)
        return FAIL(error, GRAPNEL_UNSAFE,
                    "it cannot create a thread: ", strerror((int)failure ? (int)failure : ENOMEM), "\n",
                    "it needs one more for a moment: raise pids.max, or its limit with prlimit --nproc or --as");
    for (uint64_t deadline = system_milliseconds() + PATIENCE_MS;
         system_milliseconds() < deadline && target_hold(borrower->target, NULL) == GRAPNEL_OK; poll(NULL, 0, 1))
        if (has_ended(borrower, handle) || (borrower->helper = find_sleeper(borrower)))
            return GRAPNEL_OK;
    return borrower_fail_unanswered(borrower, error);
}

/* GRAPNEL_NOT_FOUND if another try may do better. */
static enum grapnel_status try_to_send(struct borrower *borrower, struct errand_request request, uint64_t receipt,
                                       struct grapnel_error *error)
{
    struct proc_process process;
    borrower->helper = 0;
    request.is_for_lone_thread = !proc_process_read(borrower->target->pid, &process) || process.threads == 1;
    if (!request.is_for_lone_thread) {
        TRY(start_helper(borrower, error));
        if (!(request.helper = borrower->helper))
            return GRAPNEL_NOT_FOUND;
    }
    return borrower_send(borrower, &request, receipt, error);
}

enum grapnel_status helper_send(struct borrower *borrower, const struct errand_request *request, uint64_t receipt,
                                struct grapnel_error *error)
{
    for (uint64_t deadline = system_milliseconds() + BORROWER_PATIENCE_MS; system_milliseconds() < deadline;) {
        enum grapnel_status status = try_to_send(borrower, *request, receipt, error);
        if (status != GRAPNEL_NOT_FOUND)
            return status;
        if (!borrower_has_process(borrower))
            return borrower_fail_unanswered(borrower, error);
    }
    return FAIL(error, GRAPNEL_UNSAFE, "it keeps loading libraries\n", "try again");
}

enum grapnel_status helper_collect(struct borrower *borrower, uint64_t receipt, uint64_t *result,
                                   struct grapnel_error *error)
{
    TRY(borrower_collect(borrower, receipt, result, error));
    for (uint64_t deadline = system_milliseconds() + PATIENCE_MS;
         borrower_has_thread(borrower, borrower->helper) && system_milliseconds() < deadline;)
        poll(NULL, 0, 1);
    return GRAPNEL_OK;
}

enum grapnel_status helper_run(struct borrower *borrower, const struct errand_request *request, uint64_t *result,
                               struct grapnel_error *error)
{
    uint64_t receipt = borrower_new_receipt();
    TRY(helper_send(borrower, request, receipt, error));
    return helper_collect(borrower, receipt, result, error);
}
