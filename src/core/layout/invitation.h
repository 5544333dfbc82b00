/* How an agent finds its command's recording. The invitation is an environment variable, so it passes through any
 * exec that keeps the environment, and needs no descriptor to stay open.
 *
 * The agent opens the command's own descriptor through /proc. A process that has become another user, or has another
 * /proc, cannot: it connects to the command's abstract socket, sends the password, and is handed the descriptor.
 * Anyone can take a socket's name once the command has gone, so the recording must hold the proof. */
#pragma once

#include "core/base/text.h"
#include "core/layout/recording.h"

#include <sys/socket.h>
#include <sys/un.h>

#define INVITATION_VARIABLE "GRAPNEL_RECORDING"
#define PRELOAD_PREFIX "LD_PRELOAD="
#define AGENT_FILE_NAME "libgrapnel-agent.so"
#define TRACING_AGENT_FILE_NAME "libgrapnel-tracing-agent.so"

/* The variable's value is the bytes of this, up to the end of `descriptor_path`. */
struct invitation {
    char password[RECORDING_SECRET_SIZE];
    char proof[RECORDING_SECRET_SIZE];
    char name[24]; /* of the socket and the memory file; not secret, and not terminated */
    char descriptor_path[48];
};

/* Returns the address's size. */
static inline socklen_t invitation_address(const struct invitation *invitation, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    __builtin_memcpy(address->sun_path + 1, invitation->name, sizeof invitation->name);
    return offsetof(struct sockaddr_un, sun_path) + 1 + sizeof invitation->name;
}

/* One byte, with one descriptor. */
struct descriptor_message {
    struct msghdr header;
    struct iovec content;
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static inline void descriptor_message_init(struct descriptor_message *message)
{
    *message = (struct descriptor_message){
        .header = {.msg_iov = &message->content,
                   .msg_iovlen = 1,
                   .msg_control = message->control,
                   .msg_controllen = sizeof message->control},
        .content = {&message->byte, 1},
    };
}

static inline void descriptor_message_with(struct descriptor_message *message, int fd)
{
    descriptor_message_init(message);
    struct cmsghdr *control = (struct cmsghdr *)message->control;
    *control = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    __builtin_memcpy(CMSG_DATA(control), &fd, sizeof fd);
}

/* Of one that has been received; -1 if it has none. */
static inline int descriptor_message_take(const struct descriptor_message *message)
{
    const struct cmsghdr *control = CMSG_FIRSTHDR(&message->header);
    int fd = -1;
    if (control && control->cmsg_type == SCM_RIGHTS && control->cmsg_len >= CMSG_LEN(sizeof fd))
        __builtin_memcpy(&fd, CMSG_DATA(control), sizeof fd);
    return fd;
}

/* Writes the variable: `library`, what else is in the present `list`, and `agent`. The first and the last may be empty,
 * and `list` NULL. The agent goes last, so that the user's own preloads keep their order. Signal-safe. */
void invitation_write_preload(struct text *text, const char *library, const char *list, const char *agent);
/* Copies `count` variables into `count + 3` entries, with these two whole variables in place of their like. With
 * `preload` NULL the copy has none, and with `invitation` NULL it keeps the one that it had. Signal-safe. */
void invitation_copy_environment(char **copy, char *const *environment, size_t count, char *preload, char *invitation);
/* 0 for NULL. Signal-safe. */
size_t environment_count(char *const *environment);
/* Whether LD_PRELOAD has that entry. Signal-safe. */
bool environment_preloads(char *const *environment, const char *path);
/* What follows `prefix`, such as "NAME=", in the first variable that has it; or NULL. Signal-safe. */
const char *environment_value(char *const *environment, const char *prefix);
