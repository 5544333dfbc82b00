#include "outside/control/witness.h"

#include "core/base/error.h"
#include "core/base/system.h"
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
    ANSWER_PATIENCE_MS = 1000,
    STALE_AFTER_MS = 200
};

static int spawn(const char *path, int socket, int *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int result = posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    if (result == 0)
        result = posix_spawn_file_actions_addclosefrom_np(&actions, STDOUT_FILENO);
    if (result == 0)
        result = posix_spawn(pid, path, &actions, NULL, (char *[]){WITNESS_FILE_NAME, NULL}, (char *[]){NULL});
    posix_spawn_file_actions_destroy(&actions);
    return result;
}

enum grapnel_status witness_start(struct witness *witness, struct grapnel_error *error)
{
    char path[PATH_MAX];
    TRY(private_file_find(WITNESS_FILE_NAME, path, error));
    int sockets[2] = {-1, -1};
    int result = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0
                     ? errno
                     : spawn(path, sockets[1], &witness->pid);
    close_at(&sockets[1]);
    witness->fd = sockets[0];
    if (result == 0)
        return GRAPNEL_OK;
    witness->pid = 0;
    close_at(&witness->fd);
    return FAIL(error, GRAPNEL_SYSTEM_ERROR, "cannot start ", path, ": ", strerror(result), "\n",
                "grapnel needs two tasks besides its own and the program's: check ulimit -u and pids.max");
}

/* The signal of the next message, or -1 if none comes in time. */
static int hear(struct witness *witness, int patience_ms)
{
    struct witness_message message;
    if (!witness->pid || poll(&(struct pollfd){.fd = witness->fd, .events = POLLIN}, 1, patience_ms) != 1)
        return -1;
    if (read(witness->fd, &message, sizeof message) != sizeof message) {
        witness_stop(witness);
        return -1;
    }
    if (message.signal)
        witness->sightings[witness->next_sighting++ % LENGTH_OF(witness->sightings)] =
            (struct sighting){message, system_milliseconds()};
    return (int)message.signal;
}

void witness_listen(struct witness *witness)
{
    hear(witness, 0);
}

/* When this returns true, everything that the witness had got by now has been heard. */
static bool ask(struct witness *witness, int watched_pid)
{
    struct witness_message question = {.pid = (uint32_t)watched_pid};
    int heard = send(witness->fd, &question, sizeof question, MSG_NOSIGNAL) == sizeof question ? 1 : -1;
    while (heard > 0)
        heard = hear(witness, ANSWER_PATIENCE_MS);
    if (heard < 0)
        witness_stop(witness);
    return heard == 0;
}

static bool take_sighting(struct witness *witness, struct witness_message signal)
{
    uint64_t now = system_milliseconds();
    /* Real-time signals queue, and a burst of them may take a while to get through. */
    uint64_t lifetime = (int)signal.signal < SIGRTMIN ? STALE_AFTER_MS : ANSWER_PATIENCE_MS;
    for (struct sighting *each = witness->sightings; each < witness->sightings + LENGTH_OF(witness->sightings);
         each++) {
        if (each->message.signal == signal.signal && each->message.pid == signal.pid &&
            now - each->heard_at <= lifetime) {
            each->message.signal = 0;
            return true;
        }
    }
    return false;
}

int witness_take(struct witness *witness, struct witness_message signal, int patience_ms)
{
    if (!ask(witness, 0))
        return -1;
    while (!take_sighting(witness, signal))
        if (hear(witness, patience_ms) != (int)signal.signal)
            return 0;
    return 1;
}

void witness_watch(struct witness *witness, int pid)
{
    ask(witness, pid);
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
