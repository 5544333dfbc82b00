#include "outside/analysis/trace/snapshot.h"

#include "core/base/error.h"
#include "core/layout/invitation.h"
#include "outside/support/files.h"
#include "outside/target/proc.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

enum {
    PATIENCE_SECONDS = 10
};

static socklen_t address_of(int pid, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "grapnel-trace-%d", pid);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

static struct ucred peer_of(int socket)
{
    struct ucred peer = {.uid = (uid_t)-1};
    getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return peer;
}

int snapshot_listen(void)
{
    struct sockaddr_un address;
    socklen_t size = address_of(getpid(), &address);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener >= 0 && (bind(listener, (struct sockaddr *)&address, size) != 0 || listen(listener, SOMAXCONN) != 0))
        close_at(&listener);
    return listener;
}

int snapshot_accept(int listener)
{
    int client = listener >= 0 ? accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK) : -1;
    if (client >= 0 && peer_of(client).uid != geteuid() && peer_of(client).uid != 0)
        close_at(&client);
    return client;
}

/* As a memory file, so that a slow client holds up nobody. */
void snapshot_send(int client, struct sink *sink, const struct bytes *end)
{
    int fd = memfd_create("trace", MFD_CLOEXEC);
    FILE *stream = fd >= 0 && fchmod(fd, 0600) == 0 ? fdopen(fd, "w") : NULL;
    if (!stream) {
        close_at(&fd);
        return;
    }
    CLEANUP(bytes_free) struct bytes last = {0};
    block_write(&last, BLOCK_END, end, NULL);
    sink_write_kept(sink, stream);
    if (!last.failed && fwrite(last.data, last.size, 1, stream) == 1 && fflush(stream) == 0) {
        struct descriptor_message message;
        descriptor_message_with(&message, fd);
        sendmsg(client, &message.header, MSG_NOSIGNAL);
    }
    fclose(stream);
}

static int parent_of(int pid)
{
    AUTO_FREE char *status = file_read("/proc/%d/status", pid);
    return (int)proc_number(proc_field(status, "PPid:"), 0); /* NOLINT(clang-analyzer-unix.Malloc): AUTO_FREE */
}

/* Anyone can take a socket's name, so it must be that process's own. */
static int connect_to(int pid)
{
    struct sockaddr_un address;
    socklen_t size = address_of(pid, &address);
    const struct timeval patience = {PATIENCE_SECONDS, 0};
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    if (connect(connection, (struct sockaddr *)&address, size) != 0 || peer_of(connection).pid != pid)
        close_at(&connection);
    return connection;
}

enum grapnel_status snapshot_fetch(int pid, int *fd, struct grapnel_error *error)
{
    char number[16];
    snprintf(number, sizeof number, "%d", pid);
    AUTO_CLOSE int connection = -1;
    for (int each = pid; each > 0 && connection < 0; each = parent_of(each))
        connection = connect_to(each);
    if (connection < 0)
        return FAIL(error, GRAPNEL_NOT_FOUND, "process ", number,
                    parent_of(pid) ? " does not run under a flight recorder\n" : " does not exist\n",
                    "give the pid of a program that was started with `grapnel trace --last SIZE`");
    struct descriptor_message message;
    descriptor_message_init(&message);
    ssize_t received = recvmsg(connection, &message.header, MSG_CMSG_CLOEXEC);
    if ((*fd = received > 0 ? descriptor_message_take(&message) : -1) >= 0)
        return GRAPNEL_OK;
    return FAIL(error, GRAPNEL_DENIED, "the flight recorder of process ", number,
                received < 0 && errno == EAGAIN ? " does not answer\n" : " gave nothing\n",
                "check that it is not stopped, and run as its user or as root");
}
