#include "outside/target/remote/connect.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "outside/support/files.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* -1 with errno set. The limit on sending also bounds connect. */
static int connect_in_time(const struct sockaddr *address, socklen_t size)
{
    int fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    const struct timeval patience = {.tv_sec = STUB_PATIENCE_MS / 1000};
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (connect(fd, address, size) != 0)
        close_at(&fd);
    if (errno == EINPROGRESS || errno == EAGAIN)
        errno = ETIMEDOUT;
    return fd;
}

/* Each gives what went wrong, or NULL. */
static const char *connect_to_path(const char *path, int *fd)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    text_copy(address.sun_path, sizeof address.sun_path, path);
    errno = ENAMETOOLONG;
    *fd = strlen(path) < sizeof address.sun_path ? connect_in_time((struct sockaddr *)&address, sizeof address) : -1;
    return *fd < 0 ? strerror(errno) : NULL;
}

static const char *connect_to_host(const char *address, const char *colon, int *fd)
{
    size_t brackets = address[0] == '[' && colon[-1] == ']';
    char host[NI_MAXHOST];
    struct text text = TEXT_IN(host);
    text_add_bytes(&text, address + brackets, (size_t)(colon - address) - 2 * brackets);
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found = NULL;
    int problem = getaddrinfo(host[0] ? host : NULL, colon + 1, &hints, &found);
    if (problem)
        return gai_strerror(problem);
    for (const struct addrinfo *at = found; at && *fd < 0; at = at->ai_next) {
        *fd = connect_in_time(at->ai_addr, at->ai_addrlen);
        problem = errno;
    }
    freeaddrinfo(found);
    return *fd < 0 ? strerror(problem) : NULL;
}

enum grapnel_status connect_to_stub(const char *address, int *fd, struct grapnel_error *error)
{
    *fd = -1;
    const char *colon = strrchr(address, ':');
    bool is_path = !colon || strchr(address, '/') || access(address, F_OK) == 0;
    const char *problem = is_path ? connect_to_path(address, fd) : connect_to_host(address, colon, fd);
    if (!problem)
        return GRAPNEL_OK;
    return FAIL(error, GRAPNEL_NOT_FOUND, "cannot connect to ", address, ": ", problem, "\n",
                "give the HOST:PORT or socket at which gdbserver, or QEMU with -gdb, is listening");
}
