#include "inside/agent/connect.h"

#include "core/base/system.h"
#include "core/layout/call_rings.h"
#include "core/layout/invitation.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>

/* A command that is stopped must not hold up the program for good. */
enum {
    PATIENCE_MS = 2000
};

static long open_through_proc(const struct invitation *invitation)
{
    /* The pid may be another process's by now, and opening one of its devices could have effects. */
    char target[64];
    const char *name =
        system_read_link(invitation->descriptor_path, target, sizeof target) ? text_after(target, "/memfd:") : NULL;
    if (!name || strlen(name) < sizeof invitation->name || memcmp(name, invitation->name, sizeof invitation->name) != 0)
        return -1;
    return SYSCALL(openat, AT_FDCWD, invitation->descriptor_path, O_RDWR | O_CLOEXEC);
}

static void set_patience(long socket, long milliseconds)
{
    struct timeval patience = {milliseconds / 1000, milliseconds % 1000 * 1000};
    SYSCALL(setsockopt, socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    SYSCALL(setsockopt, socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
}

static long receive_descriptor(long socket)
{
    struct descriptor_message message;
    descriptor_message_init(&message);
    long result;
    do
        result = SYSCALL(recvmsg, socket, &message.header, MSG_CMSG_CLOEXEC);
    while (result == -EINTR);
    return result > 0 ? descriptor_message_take(&message) : -1;
}

static long ask_over_socket(const struct invitation *invitation)
{
    long socket = SYSCALL(socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC);
    if (socket < 0)
        return -1;
    set_patience(socket, PATIENCE_MS);
    struct sockaddr_un address;
    socklen_t address_size = invitation_address(invitation, &address);
    /* Binding to a bare family has the kernel pick a name, for the answer to come to. */
    bool asked = SYSCALL(bind, socket, &address, sizeof address.sun_family) == 0 &&
                 SYSCALL(connect, socket, &address, address_size) == 0 &&
                 SYSCALL(sendto, socket, invitation->password, sizeof invitation->password, MSG_NOSIGNAL) > 0;
    long fd = asked ? receive_descriptor(socket) : -1;
    SYSCALL(close, socket);
    return fd;
}

/* `proof` may be NULL. */
static struct recording *map_recording(long fd, const char *proof)
{
    /* Unless it is sealed at its full size, a later access could fault. */
    long seals = SYSCALL(fcntl, fd, F_GET_SEALS);
    size_t size = (size_t)SYSCALL(lseek, fd, 0, SEEK_END);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || (size != RECORDING_SIZE && size != recording_size_for(TASK_TRACE)))
        return NULL;
    struct recording *recording = system_map(0, size, PROT_READ | PROT_WRITE, MAP_SHARED, (int)fd);
    if (!recording)
        return NULL;
    if (recording->magic == RECORDING_MAGIC && !recording->closed && size == recording_size_for(recording->task) &&
        (!proof || memcmp(recording->proof, proof, sizeof recording->proof) == 0)) {
        SYSCALL(madvise, recording, size, MADV_DONTDUMP);
        return recording;
    }
    system_free(recording, size);
    return NULL;
}

static struct recording *map_and_close(long fd, const char *proof)
{
    if (fd < 0)
        return NULL;
    struct recording *recording = map_recording(fd, proof);
    SYSCALL(close, fd);
    return recording;
}

struct recording *agent_connect(const char *invitation_text)
{
    struct invitation invitation = {0};
    size_t length = strlen(invitation_text);
    if (length <= offsetof(struct invitation, descriptor_path) || length >= sizeof invitation)
        return NULL;
    memcpy(&invitation, invitation_text, length);

    long fd = open_through_proc(&invitation);
    return map_and_close(fd < 0 ? ask_over_socket(&invitation) : fd, invitation.proof);
}

struct recording *agent_receive(int socket, long patience_ms)
{
    set_patience(socket, patience_ms);
    return map_and_close(receive_descriptor(socket), NULL);
}
