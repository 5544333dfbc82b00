#include "outside/control/backlog.h"

#include "outside/support/bytes.h"
#include "outside/support/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_WAITING = 16 << 20 /* beyond it we do wait, rather than lose a report or take all memory */
};

static struct {
    FILE *original; /* NULL unless it is open */
    bool is_socket;
    int own_end; /* of the pipe, since the program shares the flags of stderr's; or -1 */
    struct bytes waiting;
} backlog;

static ssize_t write_without_waiting(const void *bytes, size_t size)
{
    if (backlog.is_socket)
        return send(STDERR_FILENO, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (backlog.own_end >= 0)
        return write(backlog.own_end, bytes, size);
    /* A pipe with any room has room for this much, unless the program takes it first. */
    return write(STDERR_FILENO, bytes, LESSER(size, (size_t)PIPE_BUF));
}

/* Waits until no more than `most` bytes are left. */
static void write_down_to(size_t most)
{
    struct bytes *waiting = &backlog.waiting;
    struct pollfd room = {.fd = STDERR_FILENO, .events = POLLOUT};
    size_t done = 0;
    while (done < waiting->size && TEMP_FAILURE_RETRY(poll(&room, 1, waiting->size - done > most ? -1 : 0)) > 0) {
        ssize_t count = write_without_waiting(waiting->data + done, waiting->size - done);
        if (count >= 0 || errno != EAGAIN)
            done = count < 0 ? waiting->size : done + (size_t)count;
    }
    if (done)
        memmove(waiting->data, waiting->data + done, waiting->size -= done);
}

static ssize_t add(void *unused, const char *bytes, size_t size)
{
    (void)unused;
    bytes_add(&backlog.waiting, bytes, size);
    backlog_advance();
    return backlog.waiting.failed ? 0 : (ssize_t)size;
}

void backlog_open(void)
{
    struct stat file;
    if (backlog.original || fstat(STDERR_FILENO, &file) != 0 || !(S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode)))
        return;
    FILE *stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = add});
    if (!stream)
        return;
    static char buffer[1 << 16]; /* so that the program's lines seldom land inside a report */
    setvbuf(stream, buffer, _IOFBF, sizeof buffer);
    fflush(stderr);
    backlog.original = stderr;
    backlog.is_socket = S_ISSOCK(file.st_mode);
    backlog.own_end = open("/proc/self/fd/2", O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    stderr = stream;
}

bool backlog_serves(int fd)
{
    struct stat ours;
    struct stat other;
    return backlog.original && fstat(STDERR_FILENO, &ours) == 0 && fstat(fd, &other) == 0 &&
           ours.st_dev == other.st_dev && ours.st_ino == other.st_ino;
}

int backlog_descriptor(void)
{
    return backlog.waiting.size ? STDERR_FILENO : -1;
}

void backlog_advance(void)
{
    write_down_to(MAX_WAITING);
}

void backlog_close(void)
{
    if (!backlog.original)
        return;
    fclose(stderr);
    stderr = backlog.original;
    backlog.original = NULL;
    write_down_to(0);
    bytes_free(&backlog.waiting);
    close_at(&backlog.own_end);
}
