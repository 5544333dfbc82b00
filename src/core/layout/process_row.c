#include "core/layout/process_row.h"

#include "core/base/system.h"
#include "core/base/text.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>

struct process_row *process_row_claim(struct recording *recording, int32_t pid, enum process_state state,
                                      const char *executable)
{
    uint32_t chunk = recording_claim(recording);
    if (!chunk)
        return NULL;
    struct process_row *row = recording_chunk(recording, chunk);
    row->pid = pid;
    row->serial = recording->claims;
    row->state = state;
    text_copy(row->executable, sizeof row->executable, executable);
    return row;
}

void process_row_publish(struct recording *recording, struct process_row *row)
{
    uint32_t chunk = recording_chunk_of(recording, row);
    recording_publish(recording, chunk, CHUNK_PROCESS, chunk);
}

void process_row_release(struct recording *recording, struct process_row *row)
{
    recording_release(recording, recording_chunk_of(recording, row));
}

uint64_t process_own_pid_namespace(void)
{
    struct stat namespace = {0};
    SYSCALL(newfstatat, AT_FDCWD, "/proc/self/ns/pid", &namespace);
    return namespace.st_ino;
}

/* The row of the image that `pid` runs or last ran, if it has one and its end is not known. */
static struct process_row *open_row(const struct recording *recording, int32_t pid)
{
    struct process_row *newest = NULL;
    for (uint32_t chunk = 0; (chunk = recording_next(recording, chunk, CHUNK_PROCESS));) {
        struct process_row *row = recording_chunk(recording, chunk);
        if (row->pid == pid && (!newest || row->serial >= newest->serial))
            newest = row;
    }
    return newest && newest->end == END_UNKNOWN ? newest : NULL;
}

void process_row_reaped(struct recording *recording, int32_t pid, int wait_status)
{
    if (!WIFEXITED(wait_status) && !WIFSIGNALED(wait_status))
        return;
    struct process_row *row = open_row(recording, pid);
    if (!row)
        return;
    if (row->state == PROCESS_EXPECTED)
        row->reaped_at = system_milliseconds();
    row->end_value = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : WTERMSIG(wait_status);
    row->end = WIFEXITED(wait_status) ? END_EXIT : END_SIGNAL;
}
