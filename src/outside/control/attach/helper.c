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
    const struct attach_site *site = context;
    const __typeof__(site->functions) *libc = &site->functions;
    uint64_t attributes = address + offsetof(struct errand, text);
    /* It is recursive, so once it is had, pthread_create does not wait for it. */
    uint64_t lock = site->loader_locks[LOCK_OF_TLS];
    const struct errand_call calls[] = {
        {libc->pthread_attr_init, .arguments = {attributes}},
        {libc->pthread_attr_setdetachstate, .arguments = {attributes, PTHREAD_CREATE_DETACHED}},
        {libc->pthread_attr_setstacksize, .arguments = {attributes, STACK_SIZE}},
        {libc->pthread_mutex_trylock, .skips = 2, .arguments = {lock}, .result_to = {MAILBOX(site, busy)}},
        {libc->pthread_create,
         .arguments = {MAILBOX(site, handle), attributes, attach_site_label(site, errand_wait), MAILBOX(site, handle)},
         .result_to = {MAILBOX(site, result)}},
        {libc->pthread_mutex_unlock, .arguments = {lock}},
    };
    memcpy(errand->calls, calls, sizeof calls);
}

/* A thread's handle is an address at the top of its stack. 0 until it sleeps. */
static int find_sleeper(const struct target *target, uint64_t handle)
{
    VECTOR_FOR_EACH (thread, &target->threads) {
        const struct task_view *view = borrower_view_of(thread);
        if (view->is_off_cpu && handle - view->sp < STACK_SIZE - SMALL_PAGE)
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

/* Leaves `borrower->helper` 0 if the loader was busy, or it has ended already. */
static enum grapnel_status start_helper(struct borrower *borrower, struct grapnel_error *error)
{
    uint64_t failure = 0;
    uint64_t handle = 0;
    borrower->helper = 0;
    struct errand_request request = {plan_helper, &borrower->site, .enters_loader = true};
    TRY(borrower_run(borrower, &request, &failure, error));
    borrower_read(borrower, MAILBOX(&borrower->site, handle), &handle, sizeof handle);
    if ((int)failure)
        return FAIL(error, GRAPNEL_UNSAFE, "it cannot create a thread: ", strerror((int)failure), "\n",
                    "it needs one more for a moment: raise its limit with prlimit --nproc, or pids.max");
    if (!handle)
        return GRAPNEL_OK;
    for (uint64_t deadline = system_milliseconds() + PATIENCE_MS;
         system_milliseconds() < deadline && target_hold(borrower->target, NULL) == GRAPNEL_OK; poll(NULL, 0, 1))
        if (has_ended(borrower, handle) || (borrower->helper = find_sleeper(borrower->target, handle)))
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
