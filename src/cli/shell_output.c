#include "cli/shell_output.h"

#include "core/base/macros.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

bool shell_output_await(const struct shell *shell, int fd)
{
    struct pollfd events[] = {{.fd = fd, .events = POLLOUT},
                              {.fd = shell->target->options.interrupt_fd, .events = POLLIN}};
    return TEMP_FAILURE_RETRY(poll(events, LENGTH_OF(events), -1)) < 0 || events[0].revents;
}

/* A pipe that takes more takes PIPE_BUF bytes without blocking. */
static ssize_t write_pieces(void *shell, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size && shell_output_await(shell, STDOUT_FILENO);) {
        ssize_t count = write(STDOUT_FILENO, bytes + done, LESSER(size - done, (size_t)PIPE_BUF));
        if (count < 0)
            return 0;
        done += (size_t)count;
    }
    return (ssize_t)size;
}

FILE *shell_output_open(struct shell *shell)
{
    FILE *stream = fopencookie(shell, "w", (cookie_io_functions_t){.write = write_pieces});
    if (stream && isatty(STDOUT_FILENO))
        setlinebuf(stream);
    return stream;
}
