/* The signal witness (see witness.h). It is a program of its own, and not a fork, so that `killall grapnel` and
 * `pidof grapnel` pass it over. It starts with every signal blocked, and ends when grapnel does. */
#include "outside/control/witness.h"
#include "outside/target/proc_fields.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum {
    WATCH_PERIOD_MS = 100
};

static bool tell(struct witness_message message)
{
    return write(STDIN_FILENO, &message, sizeof message) == sizeof message;
}

static bool is_stopped(uint32_t pid)
{
    char text[256];
    snprintf(text, sizeof text, "/proc/%u/stat", pid);
    FILE *file = fopen(text, "re");
    if (!file)
        return false;
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    return proc_stat_is_stopped(text);
}

int main(void)
{
    sigset_t all;
    sigfillset(&all);
    struct pollfd inputs[] = {{.fd = STDIN_FILENO, .events = POLLIN},
                              {.fd = signalfd(-1, &all, SFD_NONBLOCK), .events = POLLIN}};
    for (struct witness_message question = {0};;) {
        if (poll(inputs, 2, question.pid ? WATCH_PERIOD_MS : -1) == 0 && !is_stopped(question.pid))
            kill(getppid(), SIGCONT);
        for (struct signalfd_siginfo info; read(inputs[1].fd, &info, sizeof info) == sizeof info;)
            tell((struct witness_message){info.ssi_signo, info.ssi_pid});
        if (inputs[0].revents && (read(STDIN_FILENO, &question, sizeof question) != sizeof question || !tell(question)))
            return 0;
    }
}
