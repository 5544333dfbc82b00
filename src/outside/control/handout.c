#include "outside/control/handout.h"

#include "core/layout/invitation.h"
#include "outside/support/files.h"
#include "outside/target/proc.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

enum {
    PATIENCE_SECONDS = 10
};

static socklen_t address_of(const char *topic, int pid, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "grapnel-%s-%d", topic, pid);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

static struct ucred peer_of(int socket)
{
    struct ucred peer = {.uid = (uid_t)-1};
    getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return peer;
}

int handout_listen(const char *topic)
{
    struct sockaddr_un address;
    socklen_t size = address_of(topic, getpid(), &address);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener >= 0 && (bind(listener, (struct sockaddr *)&address, size) != 0 || listen(listener, SOMAXCONN) != 0))
        close_at(&listener);
    return listener;
}

int handout_accept(int listener)
{
    int client = listener >= 0 ? accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK) : -1;
    if (client >= 0 && peer_of(client).uid != geteuid() && peer_of(client).uid != 0)
        close_at(&client);
    return client;
}

FILE *handout_open_file(void)
{
    int fd = memfd_create("handout", MFD_CLOEXEC);
    FILE *stream = fd >= 0 && fchmod(fd, 0600) == 0 ? fdopen(fd, "w") : NULL;
    if (!stream)
        close_at(&fd);
    return stream;
}

void handout_send(int client, int fd)
{
    struct descriptor_message message;
    descriptor_message_with(&message, fd);
    sendmsg(client, &message.header, MSG_NOSIGNAL);
}

/* Anyone can take a socket's name, so it must be that process's own. */
static int connect_to(const char *topic, int pid)
{
    struct sockaddr_un address;
    socklen_t size = address_of(topic, pid, &address);
    const struct timeval patience = {PATIENCE_SECONDS, 0};
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    if (connect(connection, (struct sockaddr *)&address, size) != 0 || peer_of(connection).pid != pid)
        close_at(&connection);
    return connection;
}

int handout_connect(const char *topic, int pid)
{
    int connection = -1;
    for (int each = pid; each > 0 && connection < 0; each = proc_status_number(each, "PPid:"))
        connection = connect_to(topic, each);
    return connection;
}

int handout_receive(int connection)
{
    struct descriptor_message message;
    descriptor_message_init(&message);
    errno = 0;
    return recvmsg(connection, &message.header, MSG_CMSG_CLOEXEC) > 0 ? descriptor_message_take(&message) : -1;
}
