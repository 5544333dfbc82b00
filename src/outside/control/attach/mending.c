#include "outside/control/attach/mending.h"

#include "core/base/macros.h"
#include "outside/control/attach/dispatch.h"
#include "outside/control/attach/sandbox.h"
#include "outside/control/cut_call.h"
#include "outside/target/system_calls.h"

#include <sys/socket.h>
#include <sys/syscall.h>

struct vectors {
    struct iovec rest_of_buffer;
    struct msghdr messages[2];
};

/* The rest of one buffer, then the later ones. Both calls are of the program's own kind, which its filter allows. */
static void plan_vectors(struct errand *errand, uint64_t address, const struct stopped_call *made,
                         const struct cut_vector *left)
{
    _Static_assert(sizeof(struct vectors) <= sizeof errand->text, "they fit");
    const uint64_t text = address + offsetof(struct errand, text);
    const uint64_t starts[] = {text + offsetof(struct vectors, rest_of_buffer), left->later};
    const uint64_t counts[] = {1, left->later_count};
    struct vectors vectors = {.rest_of_buffer = left->part};
    for (size_t i = 0; i < LENGTH_OF(starts) && counts[i]; i++) {
        vectors.messages[i] = (struct msghdr){.msg_iov = (struct iovec *)starts[i], .msg_iovlen = counts[i]};
        uint64_t message = text + offsetof(struct vectors, messages) + i * sizeof(struct msghdr);
        bool is_message = made->number == SYS_sendmsg;
        errand->calls[i] = (struct errand_call){(uint64_t)made->number, .expects = (uint32_t)left->part.iov_len,
                                                .arguments = {made->arguments[0], is_message ? message : starts[i],
                                                              is_message ? made->arguments[2] : counts[i]}};
    }
    memcpy(errand->text, &vectors, sizeof vectors);
}

static void plan_rest(struct errand *errand, uint64_t address, const struct cut_call *cut)
{
    struct cut_vector left;
    struct stopped_call rest;
    if (cut_call_vector(cut, &left)) {
        plan_vectors(errand, address, &cut->made, &left);
    } else if (cut_call_rest(cut, &rest)) {
        errand->calls[0].function = (uint64_t)rest.number;
        memcpy(errand->calls[0].arguments, rest.arguments, sizeof rest.arguments);
    }
}

static bool has_fallen_short(const struct capture *capture, struct cut_call *cut)
{
    const struct stopped_call *call = &capture->call;
    return call->result > 0 && system_call_may_fall_short(call->number, call->arguments) &&
           dispatch_is_own_stop(capture->tid) && cut_call_recognise(capture->tid, call, cut) &&
           !(call->is_doubtful && tracee_may_have_left_handler(capture->tid, &capture->registers, call->sp));
}

bool mend_transfer(const struct borrower *borrower, struct capture *capture)
{
    const int tid = capture->tid;
    struct cut_call cut;
    if (!has_fallen_short(capture, &cut) || !borrower_has_thread(borrower, tid) || errand_obstacle(tid) ||
        sandbox_check(tid, NULL) != GRAPNEL_OK || !dispatch_write_code(tid, &borrower->site))
        return false;
    struct errand errand = {0};
    plan_rest(&errand, errand_address(capture->registers.words), &cut);
    return dispatch_errand(capture, &errand, attach_site_label(&borrower->site, errand_transfer), 0);
}

static void on_stop(struct capture *capture, struct cursor stack, void *borrower)
{
    (void)stack;
    mend_transfer(borrower, capture);
}

struct stop_hook mending_hook(struct borrower *borrower)
{
    return (struct stop_hook){on_stop, borrower};
}
