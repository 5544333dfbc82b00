/* System calls that a stop or an ignored signal could cut short. The program ends with 99 if one is. */
#include "scenario.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>

enum {
    SIZE = 4 << 20,
    PAGE = 4096
};

static unsigned sent[SIZE / sizeof(unsigned)], received[SIZE / sizeof(unsigned)];
static int ends[2];
static pthread_t caller;

static void *make_noise(void *unused)
{
    for (;; usleep(2000))
        pthread_kill(caller, SIGWINCH);
    return unused;
}

static void start(void *(*run)(void *))
{
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, run, NULL) == 0);
}

static void *check_bytes(void *unused)
{
    for (;;) {
        for (size_t done = 0; done < SIZE;) {
            ssize_t count = read(ends[0], (char *)received + done, done > SIZE - PAGE ? SIZE - done : PAGE);
            MUST(count > 0);
            done += (size_t)count;
        }
        MUST(!memcmp(sent, received, SIZE));
    }
    return unused;
}

static void connect_ends(void)
{
    for (unsigned i = 0; i < SIZE / sizeof *sent; i++)
        sent[i] = i;
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
}

static void *send_in_every_way(void *unused)
{
    struct iovec parts[] = {{sent, 1000}, {NULL, 0}, {(char *)sent + 1000, SIZE - 1000}};
    int file = memfd_create("sent", 0);
    MUST(write(file, sent, SIZE) == SIZE);
    for (int i = 0; i < 5; i++) {
        MUST(sendfile(ends[1], file, &(off_t){0}, SIZE) == SIZE);
        MUST(write(ends[1], sent, SIZE) == SIZE && send(ends[1], sent, SIZE, 0) == SIZE);
        MUST(writev(ends[1], parts, 3) == SIZE);
        MUST(sendmsg(ends[1], &(struct msghdr){.msg_iov = parts, .msg_iovlen = 3}, 0) == SIZE);
    }
    return unused;
}

static void *read_random(void *unused)
{
    int fd = open("/dev/urandom", O_RDONLY);
    MUST(read(fd, received, SIZE) == SIZE && getrandom(received, SIZE, 0) == SIZE);
    close(fd);
    return unused;
}

static void *keep_sending(void *unused)
{
    struct iovec parts[256];
    for (size_t i = 0; i < 256; i++)
        parts[i] = (struct iovec){sent, SIZE};
    for (;;)
        MUST(writev(ends[1], parts, 256) == 256L * SIZE);
    return unused;
}

static void *keep_draining(void *unused)
{
    for (;;)
        MUST(read(ends[0], received, PAGE) > 0);
    return unused;
}

static void *keep_reading_random(void *unused)
{
    for (;;)
        read_random(NULL);
    return unused;
}

static void busy(void)
{
    MUST(pipe(ends) == 0);
    start(keep_sending);
    start(keep_draining);
    start(keep_reading_random);
    await_test();
}

/* Each timeout is far longer than the time between two signals. */
static void timeouts(void)
{
    start(make_noise);
    MUST(epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, 50) == 0);
    sigset_t none;
    sigemptyset(&none);
    MUST(sigtimedwait(&none, NULL, &(struct timespec){.tv_nsec = 50000000}) < 0 && errno == EAGAIN);
    connect_ends();
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_usec = 50000}, sizeof(struct timeval));
    MUST(read(ends[0], received, 1) < 0 && errno == EAGAIN);
}

static void sends(void)
{
    connect_ends();
    start(check_bytes);
    start(make_noise);
    send_in_every_way(NULL);
}

static void receives(void)
{
    connect_ends();
    start(make_noise);
    read_random(NULL);
    start(send_in_every_way);
    for (int i = 0; i < 20; i++)
        MUST(recv(ends[0], received, SIZE, MSG_WAITALL) == SIZE && !memcmp(sent, received, SIZE));
}

static void do_nothing(int signal)
{
    (void)signal;
}

static void *interrupt(void *unused)
{
    for (;; usleep(20000))
        pthread_kill(caller, SIGUSR1);
    return unused;
}

/* A signal that it handles must still end a call. */
static void handled(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = do_nothing}, NULL);
    start(make_noise);
    start(interrupt);
    MUST(epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, 9999999) < 0 && errno == EINTR);
    MUST(pipe(ends) == 0 && write(ends[1], sent, SIZE) == fcntl(ends[1], F_GETPIPE_SZ));
}

static void raise_noise(int signal)
{
    (void)signal;
    pthread_kill(caller, SIGWINCH);
}

/* The ignored signal comes just as the handler returns to the end of the call. */
static void handled_then_ignored(void)
{
    static char stack[1 << 16];
    struct sigaction action = {.sa_handler = raise_noise, .sa_flags = SA_ONSTACK};
    sigfillset(&action.sa_mask);
    MUST(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
    MUST(sigaction(SIGUSR1, &action, NULL) == 0 && pipe(ends) == 0);
    start(interrupt);
    MUST(epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, 9999999) < 0 && errno == EINTR);
    MUST(read(ends[0], received, 1) < 0 && errno == EINTR);
    MUST(write(ends[1], sent, SIZE) == fcntl(ends[1], F_GETPIPE_SZ));
}

int main(int count, char **arguments)
{
    static const struct scenario scenarios[] = {SCENARIO(busy),
                                                SCENARIO(timeouts),
                                                SCENARIO(sends),
                                                SCENARIO(receives),
                                                SCENARIO(handled),
                                                SCENARIO(handled_then_ignored),
                                                {0}};
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    caller = pthread_self();
    return count < 2 ? 98 : run_scenario(arguments, scenarios);
}
