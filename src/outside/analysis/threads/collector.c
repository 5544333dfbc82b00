#include "outside/analysis/threads/collector.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "outside/analysis/threads/snapshot.h"
#include "outside/control/expected.h"

#include <errno.h>
#include <signal.h>

/* A sweep reads all of /proc, so it waits until this many more chunks are in use. */
enum {
    CHUNKS_PER_SWEEP = 256
};

struct follower *collector_follower(struct collector *collector, uint32_t chunk)
{
    struct follower **follower = &collector->followers[chunk];
    if (!*follower && (*follower = malloc(sizeof **follower)))
        **follower = (struct follower){.recording = collector->recording, .chunk = chunk, .name = collector->name};
    return *follower;
}

static bool is_clean(const struct process *process)
{
    return !process->is_command && !process->unobserved_because && !leak_count(process->counts) && !process->dropped &&
           !process->failed_creates;
}

static enum grapnel_status take(struct collector *collector, uint32_t chunk, const struct proc_process *live,
                                struct grapnel_error *error)
{
    struct thread_result *result = collector->result;
    struct follower *follower = collector_follower(collector, chunk);
    if (!follower)
        return FAIL_NO_MEMORY(error);
    const struct process_row *row = follower_row(follower);
    uint32_t serial = row->serial;
    if (row_died_loading(row))
        return GRAPNEL_OK;

    struct arena before = result->arena;
    struct process *process = arena_allocate(&result->arena, sizeof *process);
    if (!process || !VECTOR_ADD(&result->processes, process))
        return FAIL_NO_MEMORY(error);
    TRY(snapshot_process(follower, live, &result->modules, &result->arena, process, error));
    /* An expected row is given back by its own process, and its chunk may be another's by now. */
    bool is_gone = recording_tag(collector->recording, chunk).kind != CHUNK_PROCESS || row->serial != serial;
    if (!is_gone && (!is_clean(process) || (collector->keeps_clean_processes && process->counts.created)))
        return GRAPNEL_OK;
    result->clean.processes += !is_gone && process->counts.created;
    result->clean.created += is_gone ? 0 : process->counts.created;
    process_release(result->processes.items[--result->processes.count]);
    arena_rewind(&result->arena, before);
    return GRAPNEL_OK;
}

/* The row's own chunk goes last: a new process may claim it at once, and then owns chunks by that number. */
static void release_chunks(struct collector *collector, uint32_t owner)
{
    for (uint32_t chunk = FIRST_CHUNK; chunk < CHUNK_COUNT; chunk++) {
        struct chunk_tag tag = recording_tag(collector->recording, chunk);
        if (tag.owner == owner && tag.kind > CHUNK_PROCESS)
            recording_release(collector->recording, chunk);
    }
    recording_release(collector->recording, owner);
    follower_free(collector->followers[owner]);
    collector->followers[owner] = NULL;
}

static uint32_t chunks_in_use(const struct recording *recording)
{
    uint32_t limit = recording->chunk_limit;
    uint32_t count = 0;
    for (uint32_t chunk = FIRST_CHUNK; chunk < limit && chunk < CHUNK_COUNT; chunk++)
        count += recording_tag(recording, chunk).kind != CHUNK_FREE;
    return count;
}

/* A chunk that is freed under a live process would mix two processes' rows, so any doubt means alive. */
static bool has_ended(const struct process_row *row, const struct proc_list *everyone, uint32_t listed_at)
{
    if (row->replaced)
        return true;
    return !process_row_is_after(row, listed_at) && !proc_list_find(everyone, row->pid) &&
           (row->pid <= 0 || (kill(row->pid, 0) != 0 && errno == ESRCH));
}

static enum grapnel_status sweep(struct collector *collector, struct grapnel_error *error)
{
    struct recording *recording = collector->recording;
    uint32_t listed_at = recording->claims;
    CLEANUP(proc_list_free) struct proc_list everyone;
    if (!proc_list_read(&everyone) && proc_own_pid())
        return GRAPNEL_OK;
    for (uint32_t chunk = 0; (chunk = recording_next(recording, chunk, CHUNK_PROCESS));) {
        const struct process_row *row = recording_chunk(recording, chunk);
        int32_t pid = row->pid;
        /* An expected row is given back by its own process, and the chunk may be another's by the second look. */
        if (!has_ended(row, &everyone, listed_at) || recording_tag(recording, chunk).kind != CHUNK_PROCESS ||
            row->pid != pid)
            continue;
        TRY(take(collector, chunk, NULL, error));
        release_chunks(collector, chunk);
    }
    collector->used_after_sweep = chunks_in_use(recording);
    return GRAPNEL_OK;
}

enum grapnel_status collector_catch_up(struct collector *collector, struct grapnel_error *error)
{
    struct recording *recording = collector->recording;
    for (uint32_t chunk = 0; (chunk = recording_next(recording, chunk, CHUNK_PROCESS));) {
        const struct process_row *row = recording_chunk(recording, chunk);
        if (!row->modules)
            continue;
        struct follower *follower = collector_follower(collector, chunk);
        if (!follower)
            return FAIL_NO_MEMORY(error);
        TRY(follower_catch_up(follower, &collector->result->modules, error));
    }
    uint32_t used = chunks_in_use(recording);
    collector->used_after_sweep = LESSER(collector->used_after_sweep, used);
    bool is_due = used >= collector->used_after_sweep + CHUNKS_PER_SWEEP || used >= CHUNK_COUNT - CHUNKS_PER_SWEEP;
    return is_due ? sweep(collector, error) : GRAPNEL_OK;
}

static int compare_processes(const void *left, const void *right)
{
    const struct process *a = *(struct process *const *)left;
    const struct process *b = *(struct process *const *)right;
    return a->is_command != b->is_command ? COMPARE(b->is_command, a->is_command) : COMPARE(a->serial, b->serial);
}

enum grapnel_status collector_finish(struct collector *collector, uint32_t last_serial, struct grapnel_error *error)
{
    struct recording *recording = collector->recording;
    struct thread_result *result = collector->result;
    for (uint32_t chunk = 0; (chunk = recording_next(recording, chunk, CHUNK_PROCESS));) {
        const struct process_row *row = recording_chunk(recording, chunk);
        if (row_awaits_agent(row) && process_row_is_after(row, last_serial))
            continue;
        TRY(take(collector, chunk, row->end == END_UNKNOWN ? proc_list_find(&result->alive, row->pid) : NULL, error));
    }
    VECTOR_SORT(&result->processes, compare_processes);
    result->lost = recording->lost;
    /* Only a wild write can do this, and then nothing else can be relied on either. */
    if (recording->magic != RECORDING_MAGIC || !result->processes.count || !result->processes.items[0]->is_command)
        return FAIL(error, GRAPNEL_BAD_FORMAT, "the program overwrote grapnel's recording\n",
                    "look for the stray write with AddressSanitizer");
    return GRAPNEL_OK;
}

void collector_free(struct collector *collector)
{
    for (size_t chunk = 0; chunk < CHUNK_COUNT; chunk++)
        follower_free(collector->followers[chunk]);
}
