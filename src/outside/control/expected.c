#include "outside/control/expected.h"

#include "core/layout/invitation.h"
#include "outside/control/command.h"

enum {
    LOADING_MS = 250
};

bool row_awaits_agent(const struct process_row *row)
{
    return row->state == PROCESS_EXPECTED && !row->agent_unreadable && !row->invitation_dropped &&
           !program_obstacle(row->program_kind).cause;
}

bool row_died_loading(const struct process_row *row)
{
    return row_awaits_agent(row) && !row->is_command && row->end == END_SIGNAL &&
           row->reaped_at - row->expected_at < LOADING_MS;
}

const char *row_why_expected(const struct process_row *row)
{
    const char *cause = program_obstacle(row->program_kind).cause;
    if (cause)
        return cause;
    if (row->agent_unreadable)
        return "grapnel's agent cannot be read from where it runs, as in a chroot";
    if (row->invitation_dropped)
        return "it was started without LD_PRELOAD or " INVITATION_VARIABLE ", as in an emptied environment";
    return "grapnel's agent never started in it: it ended while loading, could not reach the recording, or had no 44 "
           "MiB of address space for it";
}
