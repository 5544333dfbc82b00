/* Lets a stub's target run, and stops it again, with the program's signals left as its own. */
#include "core/base/error.h"
#include "core/base/text.h"
#include "outside/support/files.h"
#include "outside/target/fault.h"
#include "outside/target/remote/stub.h"

#include <signal.h>
#include <stdio.h>

enum {
    MAX_REPLIES_TO_BREAK = 1000,
    MAX_QUEUED_STOPS = 1 << 18,
    GDB_SIGNALS = 152
};

static const char does_not_stop[] = "does not stop its target\ncheck that it is a gdb stub";

static enum grapnel_status resume(struct stub *stub, const char *plainly, struct grapnel_error *error)
{
    char request[64];
    if (!stub->signal_to_pass || !stub->stop_pid || stub->is_machine)
        return link_send(&stub->link, plainly, error);
    snprintf(request, sizeof request, "vCont;C%02x:p%x.%x;c", stub->signal_to_pass, (unsigned)stub->stop_pid,
             (unsigned)stub->stop_tid);
    return link_send(&stub->link, request, error);
}

/* Passes over what the program prints. */
static enum grapnel_status await_stop(struct stub *stub, bool *is_broken, struct grapnel_error *error)
{
    struct link *link = &stub->link;
    for (int replies = 0; replies < MAX_REPLIES_TO_BREAK; replies += *is_broken) {
        if (!*is_broken && !link_await(link, LINK_PACKET)) {
            *is_broken = link->is_interruption_spent = true;
            TRY(link_send_break(link, error));
        }
        TRY(link_receive(link, error));
        if (link->packet.items[0] != 'O')
            return stub_note_stop(stub, link->packet.items, error);
    }
    return link_fail(link, does_not_stop, error);
}

/* An emulator stops at a break without sending any signal. */
static enum grapnel_status run_until_break(struct stub *stub, struct grapnel_error *error)
{
    bool is_broken = false;
    do {
        TRY(resume(stub, "c", error));
        TRY(await_stop(stub, &is_broken, error));
        if (stub->stop_signal == SIGINT && !is_broken && !stub->is_machine) {
            stub->stop_signal = 0;
            stub->signal_to_pass = GDB_SIGINT;
        }
    } while (!is_broken && !stub->stop_signal && stub->signal_to_pass && !stub->is_machine);
    return GRAPNEL_OK;
}

static enum grapnel_status list_signals(struct stub *stub, const char *request, bool with_crashes, bool with_trap,
                                        struct grapnel_error *error)
{
    char list[GDB_SIGNALS * sizeof "00;"] = "";
    struct text text = TEXT_IN(list);
    for (unsigned number = 1; number < GDB_SIGNALS; number++) {
        if (number == GDB_SIGTRAP ? !with_trap : !with_crashes && fault_is_crash(stub_linux_signal(number)))
            continue;
        text_add(&text, number > 1 ? ";" : "");
        text_add_number(&text, number, 16);
    }
    const char *reply = NULL;
    return stub_request(stub, &reply, error, "%s:%s", request, list);
}

/* We set no breakpoints, so only the trap that follows an exec is due to tracing. It seems sent by the process. */
static bool is_own_trap(struct stub *stub)
{
    AUTO_FREE char *bytes = NULL;
    size_t size = 0;
    siginfo_t info;
    if (stub->stop_signal != SIGTRAP || stub_transfer(stub, "siginfo", "", &bytes, &size, NULL) != GRAPNEL_OK ||
        size < sizeof info)
        return false;
    memcpy(&info, bytes, sizeof info);
    return info.si_code >> 8 <= 0 && (info.si_code != SI_USER || info.si_pid != stub->stop_pid);
}

/* Asked why it stopped, an all-stop gdbserver first stops every thread. */
static enum grapnel_status return_to_all_stop(struct stub *stub, struct grapnel_error *error)
{
    const char *reply = NULL;
    TRY(stub_request(stub, &reply, error, "QNonStop:0"));
    int queued = 0;
    do {
        if (queued++ == MAX_QUEUED_STOPS)
            return link_fail(&stub->link, does_not_stop, error);
        TRY(stub_request(stub, &reply, error, "vStopped"));
    } while (reply[0] == 'T');
    TRY(stub_request(stub, &reply, error, "?"));
    TRY(stub_note_stop(stub, reply, error));
    bool passes_trap = is_own_trap(stub);
    if (passes_trap)
        stub->signal_to_pass = GDB_SIGTRAP;
    return list_signals(stub, "QProgramSignals", true, passes_trap, error);
}

/* gdbserver turns a break into a real SIGINT for the whole process group. In non-stop mode it needs none. */
static enum grapnel_status run_without_break(struct stub *stub, int interrupt_fd, struct grapnel_error *error)
{
    struct link *link = &stub->link;
    const char *reply = NULL;
    TRY(list_signals(stub, "QPassSignals", false, false, error));
    TRY(stub_request(stub, &reply, error, "QNonStop:1"));
    if (strcmp(reply, "OK") != 0)
        return FAIL(error, GRAPNEL_UNSAFE, "the stub at ", link->address, " refuses non-stop mode, ",
                    "and could stop the program again only by sending it SIGINT\nuse `q` to let it run");
    TRY(resume(stub, "vCont;c", error));
    TRY(link_receive(link, error));
    link->interrupt_fd = interrupt_fd;
    bool has_stopped = link_await(link, LINK_NOTIFICATION);
    link->is_interruption_spent = !has_stopped;
    link->interrupt_fd = -1;
    if (has_stopped) {
        TRY(link_receive_kind(link, LINK_NOTIFICATION, error));
        const char *stop = text_after(link->packet.items, "Stop:");
        TRY(stub_note_stop(stub, stop ? stop : "", error));
    }
    return return_to_all_stop(stub, error);
}

enum grapnel_status stub_run(struct stub *stub, struct grapnel_error *error)
{
    if (stub->is_machine || !stub_supports(stub, "QNonStop"))
        return run_until_break(stub, error);
    /* An interruption must not leave it between the two modes. */
    int interrupt_fd = stub->link.interrupt_fd;
    stub->link.interrupt_fd = -1;
    enum grapnel_status status = run_without_break(stub, interrupt_fd, error);
    stub->link.interrupt_fd = interrupt_fd;
    return status;
}
