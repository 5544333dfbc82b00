#include "outside/control/family.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "outside/control/backlog.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static bool has_children(void)
{
    siginfo_t info;
    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

void family_list_alive(const struct family *family, struct proc_list *list)
{
    /* Orphans come to us, so with no child there is no descendant, and /proc need not be read. */
    *list = (struct proc_list){0};
    if (!has_children())
        return;
    proc_list_read(list);
    proc_list_keep_descendants(list, family->strangers.items, family->strangers.count);
}

static bool note_strangers(struct family *family)
{
    CLEANUP(proc_list_free) struct proc_list list;
    family_list_alive(family, &list);
    VECTOR_FOR_EACH (process, &list.processes)
        if (!VECTOR_ADD(&family->strangers, process->pid))
            return false;
    return true;
}

enum grapnel_status family_open(struct family *family, bool waits_for_descendants, struct grapnel_error *error)
{
    *family = (struct family){.waits_for_descendants = waits_for_descendants};
    if (!note_strangers(family))
        return FAIL_NO_MEMORY(error);
    family->is_open = true;
    TRY(signal_relay_open(&family->relay, error));
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    backlog_open();
    return VECTOR_ADD(&family->strangers, family->relay.witness.pid) ? GRAPNEL_OK : FAIL_NO_MEMORY(error);
}

void family_close(struct family *family)
{
    if (family->is_open)
        signal_relay_close(&family->relay);
    free(family->strangers.items);
}

/* Once the program has gone, what it left behind stands for it. */
static void pass_to_orphans(struct family *family, const struct relayed_signal *signal)
{
    /* A daemon may ignore the first request, and the user still wants the report. */
    bool asks_to_end = signal->info.ssi_signo == SIGINT || signal->info.ssi_signo == SIGTERM;
    if (asks_to_end && ++family->requests_to_end > 1)
        family->waits_for_descendants = false;
    if (!family->waits_for_descendants)
        return;
    CLEANUP(proc_list_free) struct proc_list list;
    family_list_alive(family, &list);
    int own = proc_own_pid();
    VECTOR_FOR_EACH (process, &list.processes)
        if (process->parent == own && process->pid > 0)
            signal_relay_pass(signal, process->pid);
    signal_relay_follow_stop(&family->relay, 0, SIGTSTP);
}

static void relay_signals(struct family *family)
{
    for (struct relayed_signal signal; signal_relay_next(&family->relay, &signal);) {
        if (family->has_ended)
            pass_to_orphans(family, &signal);
        else
            signal_relay_pass(&signal, family->pid);
    }
}

bool family_poll(struct family *family, struct pollfd *others, size_t count, int milliseconds)
{
    enum {
        SIGNALS,
        WITNESS,
        BACKLOG,
        OTHERS
    };
    struct pollfd inputs[OTHERS + MAX_OTHER_INPUTS] = {
        [SIGNALS] = {.fd = family->relay.fd, .events = POLLIN},
        [WITNESS] = {.fd = family->relay.witness.fd, .events = POLLIN},
        [BACKLOG] = {.fd = backlog_descriptor(), .events = POLLOUT},
    };
    for (size_t i = 0; i < count; i++)
        inputs[OTHERS + i] = others[i];
    /* Where poll is refused, each input is tried now and then. None of them blocks. */
    if (poll(inputs, OTHERS + count, milliseconds) < 0 && errno != EINTR) {
        usleep(1000);
        for (size_t i = 0; i < OTHERS + count; i++)
            inputs[i].revents = i != BACKLOG && inputs[i].fd >= 0 ? POLLIN : 0;
    }
    for (size_t i = 0; i < count; i++)
        others[i] = inputs[OTHERS + i];
    if (inputs[BACKLOG].revents)
        backlog_advance();
    if (inputs[SIGNALS].revents)
        relay_signals(family);
    else if (inputs[WITNESS].revents)
        witness_listen(&family->relay.witness);
    return inputs[SIGNALS].revents;
}

void family_note(struct family *family, int pid, int status)
{
    if (pid != family->pid || family->has_ended)
        return;
    if (!WIFSTOPPED(status)) {
        family->wait_status = status;
        family->has_ended = true;
    }
    /* What stopped or killed it may have been sent to the group, and be waiting for us too. */
    relay_signals(family);
    /* The witness is not asked to watch a tracee: that does not look stopped, and cannot go on without us. */
    if (WIFSTOPPED(status))
        signal_relay_follow_stop(&family->relay, family->is_traced ? 0 : pid, WSTOPSIG(status));
}

bool family_is_done(struct family *family)
{
    if (!family->has_ended)
        return false;
    CLEANUP(proc_list_free) struct proc_list list = {0};
    if (family->waits_for_descendants)
        family_list_alive(family, &list);
    if (list.processes.count)
        return false;
    /* /proc can miss a process that forks and exits as it is read. Having no child at all is certain. */
    witness_stop(&family->relay.witness);
    bool has_other_strangers = family->strangers.count > 1;
    return !family->waits_for_descendants || has_other_strangers || !has_children();
}
