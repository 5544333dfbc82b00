/* The agent's start and end in a process that was running before it came. The agent is never unloaded, since a thread
 * may be inside a hook at any time; the next command to attach uses it again. */
#include "core/base/error.h"
#include "core/base/system.h"
#include "core/layout/attach_desk.h"
#include "core/layout/invitation.h"
#include "inside/agent/connect.h"
#include "inside/hook/lock.h"
#include "inside/record/recorder.h"
#include "inside/record/threads/tracker.h"

enum {
    TAKE_OVER_PATIENCE_MS = 200
};

extern struct attach_desk agent_desk;

static bool is_recorded(void)
{
    bool has_entered = recorder_enter();
    if (has_entered)
        recorder_leave();
    return has_entered;
}

static bool stop_recording(unsigned patience_ms)
{
    struct recording *recording = recorder.recording;
    bool is_forgotten = recorder_stop(patience_ms);
    tracker_stop();
    if (is_forgotten && recording)
        system_free(recording, RECORDING_SIZE);
    return is_forgotten;
}

static enum grapnel_status receive_recording(uint64_t visit, struct recording **recording, struct grapnel_error *error)
{
    int ends[2] = {-1, -1};
    if (SYSCALL(socketpair, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, ends) != 0)
        return FAIL(error, GRAPNEL_SYSTEM_ERROR, "it cannot make a pair of sockets\n",
                    "it needs three free descriptors for a moment: raise its limit with prlimit --nofile");
    agent_desk.socket = ends[1];
    agent_desk.offered_to = visit;
    *recording = agent_receive(ends[0], DESK_PATIENCE_MS);
    agent_desk.offered_to = 0;
    SYSCALL(close, ends[0]);
    SYSCALL(close, ends[1]);
    return *recording ? GRAPNEL_OK
                      : FAIL(error, GRAPNEL_SYSTEM_ERROR, "it did not get the recording\n",
                             "it needs three free descriptors, 45 MiB of address space, and a moment between forks");
}

static enum grapnel_status start_recording(struct recording *recording, struct grapnel_error *error)
{
    TRY(recorder_start(recording, error));
    struct process_row *row = recorder_row();
    if (!row)
        return FAIL_NO_MEMORY(error);
    row->is_command = true;
    /* Their hooks are idle until the command comes for them: a fork can leave them the loader's lock held. */
    recorder_leave_out_children();
    return tracker_start(error);
}

static enum grapnel_status take_visitor(uint64_t visit, struct grapnel_error *error)
{
    if (is_recorded())
        return FAIL(error, GRAPNEL_UNSUPPORTED, ALREADY_RECORDED);
    /* A command that was killed has left its hooks, or they came with a fork. */
    if (recorder.recording && !stop_recording(TAKE_OVER_PATIENCE_MS))
        return FAIL(error, GRAPNEL_UNSAFE, "one of its threads still uses an earlier recording\n", "try again");
    struct recording *recording = NULL;
    TRY(receive_recording(visit, &recording, error));
    enum grapnel_status status = start_recording(recording, error);
    if (status != GRAPNEL_OK)
        stop_recording(TAKE_OVER_PATIENCE_MS);
    return status;
}

static void begin(uint64_t visit)
{
    long process = SYSCALL(getpid);
    if (atomic_exchange(&agent_desk.busy_process, process) == process)
        return;
    engine_heed_forks();
    engine_set_bystander(true);
    agent_desk.answer.status = take_visitor(visit, &agent_desk.answer);
    engine_set_bystander(false);
    agent_desk.answered_to = visit;
    agent_desk.busy_process = 0;
}

static long end(void)
{
    engine_set_bystander(true);
    bool is_unmapped = stop_recording(0);
    engine_set_bystander(false);
    return is_unmapped;
}

struct attach_desk agent_desk = {.magic = RECORDING_MAGIC, .begin = begin, .end = end};
