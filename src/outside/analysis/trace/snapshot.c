#include "outside/analysis/trace/snapshot.h"

#include "core/base/error.h"
#include "outside/support/files.h"

#include <errno.h>
#include <signal.h>

void snapshot_send(int client, struct sink *sink, const struct bytes *end)
{
    FILE *stream = handout_open_file();
    if (!stream)
        return;
    CLEANUP(bytes_free) struct bytes last = {0};
    block_write(&last, BLOCK_END, end, NULL);
    sink_write_kept(sink, stream);
    if (!last.failed && fwrite(last.data, last.size, 1, stream) == 1 && fflush(stream) == 0)
        handout_send(client, fileno(stream));
    fclose(stream);
}

enum grapnel_status snapshot_fetch(int pid, int *fd, struct grapnel_error *error)
{
    char number[16];
    snprintf(number, sizeof number, "%d", pid);
    AUTO_CLOSE int connection = handout_connect(TRACE_TOPIC, pid);
    if (connection < 0)
        return FAIL(error, GRAPNEL_NOT_FOUND, "process ", number,
                    kill(pid, 0) != 0 && errno == ESRCH ? " does not exist\n"
                                                        : " does not run under a flight recorder\n",
                    "give the pid of a program that was started with `grapnel trace --last SIZE`");
    if ((*fd = handout_receive(connection)) >= 0)
        return GRAPNEL_OK;
    return FAIL(error, GRAPNEL_DENIED, "the flight recorder of process ", number,
                errno == EAGAIN ? " does not answer\n" : " gave nothing\n",
                "check that it is not stopped, and run as its user or as root");
}
