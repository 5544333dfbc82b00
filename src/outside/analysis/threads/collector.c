#include "outside/analysis/threads/collector.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/system.h"
#include "core/image/program.h"
#include "outside/analysis/threads/snapshot.h"
#include "outside/control/expected.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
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
                                struct thread_result *result, struct grapnel_error *error)
{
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
    TRY(snapshot_process(follower, live, &collector->modules, &result->arena, process, error));
    process->live = live ? *live : (struct proc_process){0};
    process->is_command = result->is_snapshot ? live && live->proc_pid == result->pid : process->is_command;
    if (!history_apply(&collector->histories[chunk], process, system_milliseconds(), &result->arena))
        return FAIL_NO_MEMORY(error);
    /* An expected row is given back by its own process, and its chunk may be another's by now. */
    bool is_gone = recording_tag(collector->recording, chunk).kind != CHUNK_PROCESS || row->serial != serial;
    if (!is_gone && (!is_clean(process) || (live && process->has_agent && live->threads > 1) ||
                     (collector->keeps_clean_processes && process->counts.created)))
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
    history_free(&collector->histories[owner]);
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
        TRY(take(collector, chunk, NULL, &collector->ended, error));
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
        TRY(follower_catch_up(follower, &collector->modules, error));
    }
    uint32_t used = chunks_in_use(recording);
    collector->used_after_sweep = LESSER(collector->used_after_sweep, used);
    bool is_due = used >= collector->used_after_sweep + CHUNKS_PER_SWEEP || used >= CHUNK_COUNT - CHUNKS_PER_SWEEP;
    return is_due ? sweep(collector, error) : GRAPNEL_OK;
}

enum grapnel_status collector_sample(struct collector *collector, uint64_t now, struct grapnel_error *error)
{
    for (uint32_t chunk = 0; (chunk = recording_next(collector->recording, chunk, CHUNK_PROCESS));) {
        const struct process_row *row = recording_chunk(collector->recording, chunk);
        if (!row->sites || row->end != END_UNKNOWN)
            continue;
        struct follower *follower = collector_follower(collector, chunk);
        if (!follower)
            return FAIL_NO_MEMORY(error);
        CLEANUP(arena_free) struct arena arena = {0};
        CLEANUP(process_release) struct process process = {0};
        TRY(snapshot_process(follower, NULL, &collector->modules, &arena, &process, error));
        if (!history_add(&collector->histories[chunk], &process, collector->sampled_at, now))
            return FAIL_NO_MEMORY(error);
    }
    collector->sampled_at = now;
    return GRAPNEL_OK;
}

static int compare_processes(const void *left, const void *right)
{
    const struct process *a = *(struct process *const *)left;
    const struct process *b = *(struct process *const *)right;
    return a->is_command != b->is_command ? COMPARE(b->is_command, a->is_command) : COMPARE(a->serial, b->serial);
}

#define NOT_UNDER_GRAPNEL "it was not started under grapnel, so creators and unjoined threads are unknown\n"

static const char *why_only_listed(int proc_pid, const char *executable)
{
    char link[32];
    snprintf(link, sizeof link, "/proc/%d/exe", proc_pid);
    enum program_kind kind = program_classify(AT_FDCWD, link);
    bool is_static = kind == PROGRAM_STATIC && !program_is_loader(executable);
    return is_static || kind == PROGRAM_FOREIGN_CPU || kind == PROGRAM_FOREIGN_LIBC
               ? NOT_UNDER_GRAPNEL "only a 64-bit program that is linked dynamically to glibc can be recorded"
               : NOT_UNDER_GRAPNEL "--duration SECONDS records them from now on";
}

/* NULL when out of memory. `name` stands in for an executable that may not be read. */
static struct process *add_from_proc(struct thread_result *result, const struct proc_process *live, const char *name)
{
    char link[32];
    char path[PATH_MAX];
    snprintf(link, sizeof link, "/proc/%d/exe", live->proc_pid);
    const char *executable =
        arena_string(&result->arena, system_read_link(link, path, sizeof path) ? path : name, PATH_MAX);
    struct process *process = arena_allocate(&result->arena, sizeof *process);
    if (!executable || !process || !VECTOR_ADD(&result->processes, process))
        return NULL;
    *process = (struct process){.pid = live->inner_pid, .executable = executable, .live = *live};
    return process;
}

static bool is_noted(const struct collector *collector, int proc_pid)
{
    VECTOR_FOR_EACH (process, &collector->ended.processes)
        if ((*process)->live.proc_pid == proc_pid)
            return true;
    return false;
}

enum grapnel_status collector_note_descendants(struct collector *collector, int proc_pid, struct grapnel_error *error)
{
    CLEANUP(proc_list_free) struct proc_list tree;
    if (!proc_list_read(&tree))
        return FAIL_NO_MEMORY(error);
    proc_list_keep_tree(&tree, proc_pid);
    int own = proc_own_pid();
    VECTOR_FOR_EACH (live, &tree.processes) {
        if (live->proc_pid == proc_pid || live->proc_pid == own || is_noted(collector, live->proc_pid))
            continue;
        struct process *process = add_from_proc(&collector->ended, live, live->name);
        if (!process)
            return FAIL_NO_MEMORY(error);
        process->serial = (uint32_t)live->proc_pid;
        process->unobserved_because = arena_print(&collector->ended.arena,
                                                  "it is a descendant, and -p covers one process\n"
                                                  "use -p %d, or start the program under grapnel",
                                                  live->proc_pid);
        if (!process->unobserved_because)
            return FAIL_NO_MEMORY(error);
    }
    return GRAPNEL_OK;
}

/* For the process of a snapshot that has no row: it has created no thread, or is not recorded at all. */
static enum grapnel_status add_unrecorded(const struct collector *collector, const struct proc_list *alive,
                                          struct thread_result *result, struct grapnel_error *error)
{
    const struct proc_process *live = NULL;
    VECTOR_FOR_EACH (each, &alive->processes)
        live = each->proc_pid == result->pid ? each : live;
    if (!live)
        return FAIL(error, GRAPNEL_NOT_FOUND, "the process has ended\n", "give the pid of one that runs");
    struct process *process = add_from_proc(result, live, result->command[0]);
    if (!process)
        return FAIL_NO_MEMORY(error);
    process->is_command = process->is_alive = true;
    process->has_agent = collector->recording != NULL;
    process->is_only_listed = !collector->recording;
    if (process->is_only_listed)
        process->unobserved_because = why_only_listed(result->pid, process->executable);
    return GRAPNEL_OK;
}

static bool has_command(const struct thread_result *result)
{
    VECTOR_FOR_EACH (process, &result->processes)
        if ((*process)->is_command)
            return true;
    return false;
}

static bool row_is_fresh(const struct process_row *row)
{
    return system_milliseconds() - row->expected_at < CHECK_IN_PATIENCE_MS;
}

static enum grapnel_status take_rows(struct collector *collector, const struct proc_list *alive, uint32_t last_serial,
                                     struct thread_result *result, struct grapnel_error *error)
{
    struct recording *recording = collector->recording;
    for (uint32_t chunk = 0; (chunk = recording_next(recording, chunk, CHUNK_PROCESS));) {
        const struct process_row *row = recording_chunk(recording, chunk);
        const struct proc_process *live = row->end == END_UNKNOWN ? proc_list_find(alive, row->pid) : NULL;
        bool is_under_way = row_awaits_agent(row) && (last_serial ? process_row_is_after(row, last_serial)
                                                                  : !row->is_command && row_is_fresh(row));
        if (!is_under_way && (live || !result->is_snapshot))
            TRY(take(collector, chunk, live, result, error));
    }
    result->lost = recording->lost;
    return GRAPNEL_OK;
}

enum grapnel_status collector_take_all(struct collector *collector, const struct proc_list *alive, uint32_t last_serial,
                                       struct thread_result *result, struct grapnel_error *error)
{
    if (result->is_attached || (result->is_snapshot && !collector->recording))
        TRY(collector_note_descendants(collector, result->pid, error));
    result->modules = &collector->modules;
    result->clean = collector->ended.clean;
    VECTOR_FOR_EACH (process, &collector->ended.processes) {
        (*process)->is_shared = true;
        if (!VECTOR_ADD(&result->processes, *process))
            return FAIL_NO_MEMORY(error);
    }
    if (collector->recording)
        TRY(take_rows(collector, alive, last_serial, result, error));
    if (result->is_snapshot && !has_command(result))
        TRY(add_unrecorded(collector, alive, result, error));
    VECTOR_SORT(&result->processes, compare_processes);
    /* Only a wild write can do this, and then nothing else can be relied on either. */
    if ((collector->recording && collector->recording->magic != RECORDING_MAGIC) || !has_command(result))
        return FAIL(error, GRAPNEL_BAD_FORMAT, "the program overwrote grapnel's recording\n",
                    "look for the stray write with AddressSanitizer");
    return GRAPNEL_OK;
}

void collector_free(struct collector *collector)
{
    for (size_t chunk = 0; chunk < CHUNK_COUNT; chunk++) {
        follower_free(collector->followers[chunk]);
        if (collector->histories[chunk].sites.capacity)
            history_free(&collector->histories[chunk]);
    }
    VECTOR_FOR_EACH (process, &collector->ended.processes)
        (*process)->is_shared = false;
    thread_result_free(&collector->ended);
    module_set_free(&collector->modules);
}
