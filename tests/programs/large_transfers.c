/* Computes for a moment, makes the named call with more than a socket holds, and so on until stdin ends. Its child is
 * the other end. Every count must be whole, and every byte in its place. */
#include "scenario.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>

enum {
    SIZE = 1 << 20,
    THIRD = SIZE / 3
};

static unsigned char sent[SIZE], received[SIZE];
static int file;

static ssize_t send_by(const char *call, int socket)
{
    struct iovec parts[] = {
        {sent, THIRD}, {sent + THIRD, 0}, {sent + THIRD, THIRD}, {sent + SIZE - THIRD - 1, THIRD + 1}};
    return !strcmp(call, "writev")     ? writev(socket, parts, 4)
           : !strcmp(call, "sendmsg")  ? sendmsg(socket, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 4}, 0)
           : !strcmp(call, "sendfile") ? sendfile(socket, file, &(off_t){0}, SIZE)
           : !strcmp(call, "send")     ? send(socket, sent, SIZE, 0)
                                       : write(socket, sent, SIZE);
}

static int receive(int socket)
{
    ssize_t count = recv(socket, received, SIZE, MSG_WAITALL);
    MUST(count == 0 || (count == SIZE && !memcmp(sent, received, SIZE)));
    return count > 0;
}

static volatile sig_atomic_t is_signalled;

static void note_signal(int number)
{
    is_signalled = number;
}

static long number_in(const char *path, const char *label)
{
    char text[512] = "";
    int fd = open(path, O_RDONLY);
    MUST(read(fd, text, sizeof text - 1) > 0 && close(fd) == 0);
    return strtol(strstr(text, label) + strlen(label), NULL, 10);
}

/* It reads nothing while the parent has a tracer, so a write that begins then is still under way at the stop. */
static void signal_the_rest_of_a_write(int socket)
{
    char call[32], status[32];
    snprintf(call, sizeof call, "/proc/%d/syscall", getppid());
    snprintf(status, sizeof status, "/proc/%d/status", getppid());
    while (usleep(100000) == 0 && number_in(call, "") != SYS_ppoll)
        if (!number_in(status, "TracerPid:"))
            recv(socket, received, SIZE, MSG_DONTWAIT);
    MUST(kill(getppid(), SIGUSR1) == 0 && poll(&(struct pollfd){socket, 0, 0}, 1, -1) == 1);
    _exit(0);
}

int main(int argument_count, char **arguments)
{
    int ends[2];
    MUST(argument_count == 2 && socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    for (size_t i = 0; i < SIZE; i++)
        sent[i] = (unsigned char)(i % 251);
    file = memfd_create("sent", 0);
    MUST(write(file, sent, SIZE) == SIZE);
    int receives = !strcmp(arguments[1], "recv");
    int awaits_signal = !strcmp(arguments[1], "signalled");
    signal(SIGUSR1, note_signal);
    pid_t child = fork();
    close(ends[!child]);
    if (child == 0) {
        if (awaits_signal)
            signal_the_rest_of_a_write(ends[0]);
        while (receives ? send(ends[0], sent, SIZE, MSG_NOSIGNAL) > 0 : receive(ends[0]))
            continue;
        _exit(0);
    }
    MUST(write(STDOUT_FILENO, "ready\n", 6) == 6);
    for (MUST(fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK) == 0); !is_signalled && read(STDIN_FILENO, received, 1) < 0;) {
        for (volatile int step = 0; step < 400000; step++)
            continue;
        if (awaits_signal && !number_in("/proc/self/status", "TracerPid:"))
            continue;
        MUST(receives ? receive(ends[1]) : send_by(arguments[1], ends[1]) == SIZE || is_signalled);
    }
    close(ends[1]);
    return status_of(child);
}
