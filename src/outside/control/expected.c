#include "outside/control/expected.h"

#include "core/layout/invitation.h"
#include "outside/control/command.h"

#include <string.h>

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
    return "grapnel's agent never started in it: it ended while loading, could not reach the recording, or had no 45 "
           "MiB of address space for it";
}

void expected_rows_take(struct recording *recording, const uint32_t *last_serial,
                        void (*take)(const struct process_row *row, void *context), void *context)
{
    for (uint32_t chunk = 0; (chunk = recording_next(recording, chunk, CHUNK_PROCESS));) {
        /* An expected row is given back by its own process, and its chunk may be another's by the end of the copy. */
        const struct process_row *shared = recording_chunk(recording, chunk);
        if (shared->state == PROCESS_OBSERVED || (!last_serial && shared->end == END_UNKNOWN))
            continue;
        struct process_row row;
        memcpy(&row, shared, sizeof row);
        row.executable[sizeof row.executable - 1] = row.refusal[sizeof row.refusal - 1] = '\0';
        if (recording_tag(recording, chunk).kind != CHUNK_PROCESS || shared->serial != row.serial ||
            (last_serial && row_awaits_agent(&row) && process_row_is_after(&row, *last_serial)))
            continue;
        take(&row, context);
        if (row.state == PROCESS_EXPECTED && row.end != END_UNKNOWN)
            recording_release(recording, chunk);
    }
}
