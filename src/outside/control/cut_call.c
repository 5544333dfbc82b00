#include "outside/control/cut_call.h"

#include "core/base/macros.h"
#include "core/base/system.h"
#include "outside/support/files.h"
#include "outside/target/proc.h"

#include <errno.h>
#include <limits.h>
#include <linux/io_uring.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum {
    MOST_TRANSFERRED = 0x7ffff000 /* by one call: the kernel's MAX_RW_COUNT */
};

enum timeout_form {
    MILLISECONDS,
    TIMESPEC,
    RING_ARGUMENT,
    RECEIVE_OPTION,
    SEND_OPTION
};

/* The waits that the kernel does not resume by itself. */
static const struct {
    int number;
    enum timeout_form form;
    int argument, result;
} waits[] = {
#ifdef SYS_epoll_wait
    {SYS_epoll_wait, MILLISECONDS, 3, 0},
#endif
    {SYS_epoll_pwait, MILLISECONDS, 3, 0},       {SYS_epoll_pwait2, TIMESPEC, 3, 0},
    {SYS_rt_sigtimedwait, TIMESPEC, 2, -EAGAIN}, {SYS_semtimedop, TIMESPEC, 3, -EAGAIN},
    {SYS_io_getevents, TIMESPEC, 4, 0},          {SYS_io_uring_enter, RING_ARGUMENT, 4, -ETIME},
    {SYS_read, RECEIVE_OPTION, 0, -EAGAIN},      {SYS_readv, RECEIVE_OPTION, 0, -EAGAIN},
    {SYS_recvfrom, RECEIVE_OPTION, 0, -EAGAIN},  {SYS_recvmsg, RECEIVE_OPTION, 0, -EAGAIN},
    {SYS_recvmmsg, RECEIVE_OPTION, 0, -EAGAIN},  {SYS_accept, RECEIVE_OPTION, 0, -EAGAIN},
    {SYS_accept4, RECEIVE_OPTION, 0, -EAGAIN},   {SYS_write, SEND_OPTION, 0, -EAGAIN},
    {SYS_writev, SEND_OPTION, 0, -EAGAIN},       {SYS_sendto, SEND_OPTION, 0, -EAGAIN},
    {SYS_sendmsg, SEND_OPTION, 0, -EAGAIN},      {SYS_sendmmsg, SEND_OPTION, 0, -EAGAIN},
    {SYS_sendfile, SEND_OPTION, 0, -EAGAIN},     {SYS_connect, SEND_OPTION, 0, -EINPROGRESS},
};

static bool read_memory(int tid, uint64_t address, void *into, size_t size)
{
    return process_vm_readv(tid, &(struct iovec){into, size}, 1, &(struct iovec){(void *)address, size}, 1, 0) ==
           (ssize_t)size;
}

static bool read_socket_option(int tid, uint64_t fd, int option, void *into, socklen_t size)
{
    AUTO_FREE char *status = file_read("/proc/%d/status", tid);
    AUTO_CLOSE int process = status ? (int)SYSCALL(pidfd_open, proc_number(proc_field(status, "Tgid:"), 0), 0) : -1;
    AUTO_CLOSE int copy = (int)SYSCALL(pidfd_getfd, process, fd, 0);
    return getsockopt(copy, SOL_SOCKET, option, into, &size) == 0;
}

static uint64_t milliseconds_of(int64_t seconds, int64_t nanoseconds)
{
    return (uint64_t)LESSER(seconds, (int64_t)INT_MAX) * 1000 + ((uint64_t)nanoseconds + 999999) / 1000000;
}

/* In milliseconds; 0 if there is none. */
static uint64_t timeout_of(int tid, const struct stopped_call *made, enum timeout_form form, uint64_t argument)
{
    const uint64_t ring_flags = IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG;
    if (form == MILLISECONDS)
        return (uint64_t)GREATER((int)argument, 0);
    if (form == RECEIVE_OPTION || form == SEND_OPTION) {
        struct timeval time = {0};
        read_socket_option(tid, argument, form == SEND_OPTION ? SO_SNDTIMEO : SO_RCVTIMEO, &time, sizeof time);
        return milliseconds_of(time.tv_sec, time.tv_usec * 1000);
    }
    if (form == RING_ARGUMENT) {
        struct io_uring_getevents_arg ring;
        if ((made->arguments[3] & ~(uint64_t)IORING_ENTER_REGISTERED_RING) != ring_flags ||
            !read_memory(tid, argument, &ring, sizeof ring))
            return 0;
        argument = ring.ts;
    }
    struct timespec time;
    return read_memory(tid, argument, &time, sizeof time) ? milliseconds_of(time.tv_sec, time.tv_nsec) : 0;
}

uint64_t cut_call_timeout(const struct cut_call *cut)
{
    return timeout_of(cut->tid, &cut->made, cut->made.number == SYS_recvfrom ? RECEIVE_OPTION : SEND_OPTION,
                      cut->made.arguments[0]);
}

static bool recognise_wait(struct cut_call *cut)
{
    for (size_t i = 0; i < LENGTH_OF(waits); i++) {
        if (waits[i].number != cut->made.number)
            continue;
        uint64_t timeout = timeout_of(cut->tid, &cut->made, waits[i].form, cut->made.arguments[waits[i].argument]);
        /* The clock drops its fraction, and a wait must not end early. */
        cut->deadline = system_milliseconds() + timeout + 1;
        cut->timeout_result = waits[i].result;
        return timeout;
    }
    return false;
}

static bool is_on_stream(const struct cut_call *cut)
{
    int type = 0;
    return read_socket_option(cut->tid, cut->made.arguments[0], SO_TYPE, &type, sizeof type) && type == SOCK_STREAM;
}

bool cut_call_recognise(int tid, const struct stopped_call *made, struct cut_call *cut)
{
    *cut = (struct cut_call){.tid = tid, .made = *made};
    if (made->result == -EINTR)
        return recognise_wait(cut);
    struct stopped_call rest;
    if (made->result <= 0 || !cut_call_rest(cut, &rest))
        return false;
    if (made->number == SYS_recvfrom)
        return (made->arguments[3] & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL && is_on_stream(cut);
    if (made->number == SYS_sendfile) /* into a pipe it only sends what fits */
        return is_on_stream(cut);
    return (rest.number != SYS_read && rest.number != SYS_getrandom) || tracee_reads_endless_source(tid, made);
}

bool cut_call_vector(const struct cut_call *cut, struct cut_vector *left)
{
    const struct stopped_call *made = &cut->made;
    struct msghdr list = {.msg_iov = (struct iovec *)made->arguments[1], .msg_iovlen = made->arguments[2]};
    if (made->number == SYS_sendmsg ? !read_memory(cut->tid, made->arguments[1], &list, sizeof list)
                                    : made->number != SYS_writev && made->number != SYS_readv)
        return false;
    struct iovec parts[IOV_MAX];
    size_t count = list.msg_iovlen;
    if (count > IOV_MAX || !read_memory(cut->tid, (uintptr_t)list.msg_iov, parts, count * sizeof *parts))
        count = 0;
    *left = (struct cut_vector){0};
    uint64_t done = (uint64_t)made->result;
    for (size_t i = 0; i < count && !left->part.iov_len; done -= parts[i++].iov_len)
        if (done < parts[i].iov_len)
            *left = (struct cut_vector){{(char *)parts[i].iov_base + done, parts[i].iov_len - done},
                                        (uintptr_t)(list.msg_iov + i + 1),
                                        count - i - 1};
    return true;
}

bool cut_call_rest(const struct cut_call *cut, struct stopped_call *rest)
{
    *rest = cut->made;
    if (cut->deadline)
        return true;
    const uint64_t *given = cut->made.arguments;
    uint64_t done = (uint64_t)cut->made.result;
    int64_t number = cut->made.number;
    if (number == SYS_sendfile) /* the kernel has moved its offset on */
        return (rest->arguments[3] = LESSER(given[3], (uint64_t)MOST_TRANSFERRED) - done);
    size_t buffer = number == SYS_getrandom ? 0 : 1;
    struct iovec part = {0};
    struct cut_vector left;
    if (cut_call_vector(cut, &left)) {
        part = left.part;
        rest->number = number == SYS_writev ? SYS_write : SYS_read;
        if (number == SYS_sendmsg)
            *rest = (struct stopped_call){.number = SYS_sendto, .arguments = {given[0], 0, 0, given[2]}};
    } else if (number == SYS_write || number == SYS_sendto || number == SYS_read || number == SYS_recvfrom ||
               number == SYS_getrandom) {
        part = (struct iovec){(void *)(given[buffer] + done), given[buffer + 1] - LESSER(done, given[buffer + 1])};
    }
    rest->arguments[buffer] = (uintptr_t)part.iov_base;
    rest->arguments[buffer + 1] = LESSER(part.iov_len, MOST_TRANSFERRED - done);
    return rest->arguments[buffer + 1];
}
