#include "outside/control/attach/fork_gate.h"

#include "core/base/error.h"
#include "core/base/system.h"
#include "outside/control/attach/safe_point.h"

#include <poll.h>

bool fork_gate_is_in_use(const struct borrower *borrower)
{
    return borrower_await(borrower, MAILBOX(&borrower->site, gate_in_use), MAILBOX(&borrower->site, gate), 0);
}

void fork_gate_plan(struct errand_call calls[static 3], const struct attach_site *site)
{
    const uint64_t reset = attach_site_label(site, errand_in_child);
    calls[0] = (struct errand_call){.function = reset};
    calls[1] = (struct errand_call){
        site->functions.__register_atfork, .skips = 1,
        .arguments = {attach_site_label(site, errand_before_fork), attach_site_label(site, errand_after_fork), reset}};
    calls[2] = (struct errand_call){attach_site_label(site, errand_open_gate), .arguments = {MAILBOX(site, gate)},
                                    .result_to = {MAILBOX(site, gate_in_use)}};
}

/* Each thread need be seen outside fork only once. */
enum grapnel_status fork_gate_await_earlier_forks(struct borrower *borrower, struct grapnel_error *error)
{
    struct target *target = borrower->target;
    if (!borrower_has_process(borrower) || target_hold(target, NULL) != GRAPNEL_OK)
        return borrower_fail_unanswered(borrower, error);
    if (!fork_gate_is_in_use(borrower))
        return FAIL(error, GRAPNEL_NO_MEMORY, "it has no memory for a fork handler\n",
                    "raise its limit with prlimit --as");
    TRY(target_walk(target, target->threads.items, target->threads.count, error));
    uint64_t deadline = system_milliseconds() + BORROWER_PATIENCE_MS;
    VECTOR_FOR_EACH (thread, &target->threads) {
        while (stack_is_in(thread->stack, borrower->site.fork)) {
            if (system_milliseconds() >= deadline)
                return FAIL(error, GRAPNEL_UNSAFE, "one of its threads stays in fork\n",
                            "try again, or see where with `grapnel bt -p PID`");
            poll(NULL, 0, 1);
            TRY(target_walk(target, thread, 1, error));
        }
    }
    return GRAPNEL_OK;
}

bool fork_gate_await_lull(const struct borrower *borrower, unsigned patience_ms)
{
    return borrower_await(borrower, MAILBOX(&borrower->site, gate), 0, patience_ms);
}
