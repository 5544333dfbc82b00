#include "outside/control/attach/mending.h"

#include "core/base/macros.h"
#include "outside/control/attach/dispatch.h"
#include "outside/control/attach/sandbox.h"
#include "outside/control/cut_call.h"
#include "outside/support/files.h"
#include "outside/target/proc.h"
#include "outside/target/system_calls.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>

/* What the calls point at. */
struct texts {
    struct pollfd file;
    struct timespec timeout;
    struct iovec rest_of_buffer;
    struct msghdr messages[2];
};

/* The rest of one buffer, then the later ones. Both calls are of the program's own kind, which its filter allows. */
static void plan_vectors(struct errand_call *calls, struct texts *texts, uint64_t texts_at,
                         const struct stopped_call *made, const struct cut_vector *left)
{
    const uint64_t starts[] = {texts_at + offsetof(struct texts, rest_of_buffer), left->later};
    const uint64_t counts[] = {1, left->later_count};
    const bool is_message = made->number == SYS_sendmsg;
    texts->rest_of_buffer = left->part;
    for (size_t i = 0; i < LENGTH_OF(starts) && counts[i]; i++) {
        texts->messages[i] = (struct msghdr){.msg_iov = (struct iovec *)starts[i], .msg_iovlen = counts[i]};
        uint64_t message = texts_at + offsetof(struct texts, messages) + i * sizeof(struct msghdr);
        calls[i] = (struct errand_call){(uint64_t)made->number, .expects = (uint32_t)left->part.iov_len,
                                        .arguments = {made->arguments[0], is_message ? message : starts[i],
                                                      is_message ? made->arguments[2] : counts[i]}};
    }
}

/* It waits in ppoll first. A call that has moved no byte yet would begin again after a handler with SA_RESTART, where
 * the program's own would have returned. */
static void plan_rest(struct errand *errand, uint64_t address, const struct cut_call *cut)
{
    _Static_assert(sizeof(struct texts) <= sizeof errand->text, "they fit");
    const uint64_t texts_at = address + offsetof(struct errand, text);
    const uint64_t timeout = cut_call_timeout(cut);
    struct texts texts = {{(int)cut->made.arguments[0], cut->made.number == SYS_recvfrom ? POLLIN : POLLOUT, 0},
                          .timeout = {(time_t)(timeout / 1000), (long)(timeout % 1000 * 1000000)}};
    errand->calls[0] = (struct errand_call){SYS_ppoll, .expects = 1, .skips = 1,
                                            .arguments = {texts_at + offsetof(struct texts, file), 1,
                                                          timeout ? texts_at + offsetof(struct texts, timeout) : 0}};
    struct errand_call *next = errand->calls + 1;
    struct cut_vector left;
    struct stopped_call rest;
    if (cut_call_vector(cut, &left)) {
        plan_vectors(next, &texts, texts_at, &cut->made, &left);
    } else if (cut_call_rest(cut, &rest)) {
        next->function = (uint64_t)rest.number;
        memcpy(next->arguments, rest.arguments, sizeof rest.arguments);
    }
    memcpy(errand->text, &texts, sizeof texts);
}

/* If not, a short count is no doing of ours. */
static bool would_have_waited(int tid, const struct stopped_call *call)
{
    AUTO_FREE char *info = file_read("/proc/%d/fdinfo/%d", tid, (int)call->arguments[0]);
    const char *file_flags = proc_field(info, "flags:");
    uint64_t flags = call->number == SYS_sendmsg                                  ? call->arguments[2]
                     : call->number == SYS_sendto || call->number == SYS_recvfrom ? call->arguments[3]
                                                                                  : 0;
    return file_flags && !(strtoul(file_flags, NULL, 8) & O_NONBLOCK) && !(flags & MSG_DONTWAIT);
}

static bool has_fallen_short(const struct capture *capture, struct cut_call *cut)
{
    const struct stopped_call *call = &capture->call;
    return call->result > 0 && system_call_may_fall_short(call->number, call->arguments) &&
           dispatch_is_own_stop(capture->tid) && cut_call_recognise(capture->tid, call, cut) &&
           would_have_waited(capture->tid, call) &&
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
