#include "outside/control/witness.h"

#include "core/base/error.h"
#include "outside/control/private_files.h"
#include "outside/support/files.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define WITNESS_FILE_NAME "signal-witness"

enum {
    PATIENCE_MS = 1000
};

static int spawn(const char *path, char *const *command, int socket, int *pid)
{
    size_t count = 0;
    while (command[count])
        count++;
    AUTO_FREE char **arguments = calloc(count + 2, sizeof *arguments);
    if (!arguments)
        return ENOMEM;
    arguments[0] = WITNESS_FILE_NAME;
    memcpy(arguments + 1, command, count * sizeof *arguments);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int result = posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    if (result == 0)
        result = posix_spawn_file_actions_addclosefrom_np(&actions, STDOUT_FILENO);
    if (result == 0)
        result = posix_spawn(pid, path, &actions, NULL, arguments, (char *[]){NULL});
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it does not know AUTO_FREE */
    posix_spawn_file_actions_destroy(&actions);
    return result;
}

enum grapnel_status witness_start(struct witness *witness, char *const *command, struct grapnel_error *error)
{
    char path[PATH_MAX];
    TRY(private_file_find(WITNESS_FILE_NAME, path, error));
    int sockets[2] = {-1, -1};
    int result = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0
                     ? errno
                     : spawn(path, command, sockets[1], &witness->pid);
    close_at(&sockets[1]);
    witness->fd = sockets[0];
    if (result == 0)
        return GRAPNEL_OK;
    witness->pid = 0;
    close_at(&witness->fd);
    return FAIL(error, GRAPNEL_SYSTEM_ERROR, "cannot start ", path, ": ", strerror(result), "\n",
                "grapnel needs two tasks besides its own and the program's: check ulimit -u and pids.max");
}

int witness_take(struct witness *witness, int signal)
{
    if (!witness->pid)
        return -1;
    unsigned char byte = (unsigned char)signal;
    struct pollfd answer = {.fd = witness->fd, .events = POLLIN};
    if (send(witness->fd, &byte, 1, MSG_NOSIGNAL) == 1 && poll(&answer, 1, PATIENCE_MS) == 1 &&
        read(witness->fd, &byte, 1) == 1)
        return byte;
    witness_stop(witness);
    return -1;
}

void witness_stop(struct witness *witness)
{
    if (!witness->pid)
        return;
    /* If it was reaped already, its pid may be another's. */
    if (waitpid(witness->pid, NULL, WNOHANG) == 0) {
        kill(witness->pid, SIGKILL);
        waitpid(witness->pid, NULL, 0);
    }
    witness->pid = 0;
    close_at(&witness->fd);
}
