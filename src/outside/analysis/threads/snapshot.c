#include "outside/analysis/threads/snapshot.h"

#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/base/text.h"
#include "outside/analysis/threads/managed_frames.h"
#include "outside/analysis/threads/rows.h"
#include "outside/control/expected.h"
#include "outside/support/files.h"

struct reader {
    struct follower *follower;
    const struct proc_process *live;
    struct module_set *modules;
    struct arena *arena;
    struct process *process;
    struct table sites_by_offset, sites_by_frames;
    struct managed_reader managed;
    struct timeline timeline;
};

struct copied_thread {
    struct thread_row row;
    const char *whole_name; /* or empty */
};

static void reader_free(struct reader *reader)
{
    table_free(&reader->sites_by_offset, NULL);
    table_free(&reader->sites_by_frames, NULL);
    table_free(&reader->managed.texts, NULL);
    free(reader->timeline.steps.items);
}

static const char *why_unobserved(const struct process_row *row, struct arena *arena)
{
    if (row->state == PROCESS_REFUSED)
        return arena_string(arena, row->refusal, sizeof row->refusal);
    if (row->state == PROCESS_OBSERVED && row->gap == GAP_BARE_CLONE)
        return "it made threads with a bare clone, as Go does, and those cannot be seen once it has ended\n"
               "look while it runs, with --interval or -p PID";
    if (row->state == PROCESS_OBSERVED)
        return row->gap == GAP_LATE_START
                   ? "it had started threads before grapnel's agent could, and those are missing"
                   : "it loaded a second libc, by dlmopen or LD_AUDIT, whose threads are missing";
    return row_why_expected(row);
}

static bool read_header(struct reader *reader, const struct process_row *row)
{
    struct process *process = reader->process;
    *process = (struct process){
        .pid = row->pid,
        .serial = row->serial,
        .executable = arena_string(reader->arena, row->executable, sizeof row->executable),
        .end = {.how = row->end <= END_EXEC ? row->end : END_UNKNOWN, .value = row->end_value},
        .is_command = row->is_command,
        .has_agent = row->state == PROCESS_OBSERVED,
        .is_alive = reader->live != NULL,
        .peak = row->peak,
        .failed_creates = row->failed_creates,
        .dropped = row->dropped,
    };
    /* /proc makes up for that one. */
    bool has_gap = row->gap && !(row->gap == GAP_BARE_CLONE && process->is_alive);
    return process->executable &&
           (process->end.how != END_EXEC ||
            (process->end.path = arena_string(reader->arena, row->next_executable, sizeof row->next_executable))) &&
           ((process->has_agent && !has_gap) || (process->unobserved_because = why_unobserved(row, reader->arena)));
}

static struct frame frame_from(const struct follower *follower, struct recorded_frame recorded)
{
    const struct followed_module *loaded = table_find(&follower->modules, recorded.module);
    if (!loaded)
        return (struct frame){.address = recorded.address};
    return (struct frame){recorded.address, loaded->module, recorded.address - loaded->bias, NULL};
}

/* Records of one place merge: a library may have been loaded at several addresses in turn. */
static struct site *site_for(struct reader *reader, const struct site_record *record)
{
    struct frame frames[SITE_MAX_DEPTH + 1];
    struct managed_frames managed;
    const char *pool = NULL;
    if (!managed_frames_read(&reader->managed, record->managed_stack, &managed) ||
        (record->pool_name && !managed_text_read(&reader->managed, record->pool_name, &pool)))
        return NULL;
    uint64_t key = managed_frames_hash(managed.frames, managed.depth, hash_string(pool, 0));
    for (size_t i = 0; i <= record->depth; i++) {
        frames[i] = frame_from(reader->follower, record->frames[i]);
        uint64_t place[] = {(uintptr_t)frames[i].module,
                            frames[i].module ? frames[i].module_offset : frames[i].address};
        key = hash_bytes(place, sizeof place, key);
    }
    struct site *site = table_find(&reader->sites_by_frames, key);
    if (site)
        return site;
    size_t native_size = record->depth * sizeof *frames;
    size_t managed_size = managed.depth * sizeof *managed.frames;
    site = arena_allocate(reader->arena, sizeof *site + native_size + managed_size);
    if (!site || !VECTOR_ADD(&reader->process->sites, site))
        return NULL;
    *site = (struct site){
        .routine = frames[0],
        .stack = memcpy(site + 1, frames + 1, native_size),
        .depth = record->depth,
        .is_truncated = record->truncated || managed.is_truncated,
        .managed_stack = memcpy((char *)(site + 1) + native_size, managed.frames, managed_size),
        .managed_depth = managed.depth,
        .pool = pool,
    };
    return table_add(&reader->sites_by_frames, key, site);
}

static bool read_sites(struct reader *reader, uint32_t newest)
{
    const struct follower *follower = reader->follower;
    union {
        struct site_record record;
        char whole[CHUNK_SIZE];
    } copy;
    for (uint32_t offset = newest; offset; offset = copy.record.head.next) {
        struct cursor bytes = record_bytes(follower->recording, follower->chunk, offset, sizeof copy.record);
        if (!bytes.failed)
            memcpy(&copy, bytes.data, bytes.left);
        if (bytes.failed || table_find(&reader->sites_by_offset, offset) || copy.record.depth > SITE_MAX_DEPTH ||
            sizeof copy.record + (copy.record.depth + 1) * sizeof *copy.record.frames > bytes.left) {
            reader->process->dropped++;
            break;
        }
        struct site *site = table_add(&reader->sites_by_offset, offset, site_for(reader, &copy.record));
        if (!site)
            return false;
        const uint64_t *released = table_find(&follower->released_counts, offset);
        site->counts.created += !follower->name ? copy.record.created : released ? *released : 0;
    }
    return true;
}

/* A thread can also be renamed through /proc, which no hook sees. */
static void refresh_name(const struct proc_process *live, struct thread_row *row)
{
    AUTO_FREE char *name = live && live->inner_pid == live->proc_pid && !(row->flags & THREAD_FINISHED)
                               ? file_read("/proc/%d/task/%d/comm", live->proc_pid, row->tid)
                               : NULL;
    if (!name)
        return;
    struct text text = TEXT_IN(row->name);
    text_add_bytes(&text, name, strlen(name) - 1);
}

static bool add_thread(struct reader *reader, struct site *site, const struct copied_thread *copy)
{
    const struct thread_row *row = &copy->row;
    struct leaked_thread thread = {
        .tid = row->tid,
        .is_running = !(row->flags & THREAD_FINISHED),
        .is_detached = row->flags & THREAD_DETACHED,
        .is_in_unloaded_code = (row->flags & (THREAD_STRANDED | THREAD_FINISHED)) == THREAD_STRANDED,
        .stack_size = row->stack_size,
    };
    if (reader->follower->name) {
        site->counts.created++;
        if (!timeline_add(&reader->timeline, row->born, thread.is_running ? 0 : row->finished))
            return false;
    }
    if (!thread.is_running && (row->flags & (THREAD_DETACHED | THREAD_JOINED)))
        return true;
    thread.name = *copy->whole_name ? copy->whole_name : arena_string(reader->arena, row->name, sizeof row->name);
    if (!thread.name)
        return false;
    ++*(thread.is_running ? &site->counts.running : &site->counts.unjoined);
    site->stack_bytes += thread.stack_size;
    return VECTOR_ADD(&site->threads, thread);
}

/* `threads` was copied before the sites were read, so that each one's site is among them. */
static bool add_threads(struct reader *reader, struct copied_thread *threads, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct site *site = table_find(&reader->sites_by_offset, threads[i].row.site);
        refresh_name(reader->live, &threads[i].row);
        if (!site)
            reader->process->dropped++;
        else if (follower_keeps(reader->follower, threads[i].row.name, threads[i].whole_name) &&
                 !add_thread(reader, site, &threads[i]))
            return false;
    }
    return true;
}

static bool read_sites_and_threads(struct reader *reader, const struct process_row *row)
{
    struct follower *follower = reader->follower;
    struct row_walk walk = {.recording = follower->recording, .owner = follower->chunk, .kind = CHUNK_THREADS};
    VECTOR(struct copied_thread) threads = {0};
    bool is_whole = follower_catch_up(follower, reader->modules, NULL) == GRAPNEL_OK;
    for (struct copied_thread copy; is_whole && row_walk_next(&walk, &copy.row);) {
        copy.whole_name = *walk.whole_name ? arena_string(reader->arena, walk.whole_name, sizeof walk.whole_name) : "";
        is_whole = copy.whole_name && VECTOR_ADD(&threads, copy);
    }
    uint32_t newest_site = row->sites;
    is_whole = is_whole && follower_read_modules(follower, reader->modules) && read_sites(reader, newest_site) &&
               add_threads(reader, threads.items, threads.count);
    free(threads.items);
    return is_whole;
}

static void read_failures(struct reader *reader, const struct process_row *row)
{
    for (size_t i = 0; i < FAILURE_CLASS_COUNT; i++)
        if (row->failures[i].state >= FAILURE_POSTED)
            reader->process->failures[i] = (struct creation_failure){
                .error = row->failures[i].error,
                .stack_size = row->failures[i].stack_size,
                .site = table_find(&reader->sites_by_offset, row->failures[i].site),
                .limit = reader->follower->limits[i],
            };
}

/* Also drops the sites that created nothing: all their attempts failed, or --name kept none of their threads. */
static void add_up(struct process *process)
{
    size_t kept = 0;
    VECTOR_FOR_EACH (entry, &process->sites) {
        struct site *site = *entry;
        site->counts.created = GREATER(site->counts.created, leak_count(site->counts));
        process->counts.created += site->counts.created;
        process->counts.running += site->counts.running;
        process->counts.unjoined += site->counts.unjoined;
        if (site->counts.created)
            process->sites.items[kept++] = site;
    }
    process->sites.count = kept;
}

enum grapnel_status snapshot_process(struct follower *follower, const struct proc_process *live,
                                     struct module_set *modules, struct arena *arena, struct process *process,
                                     struct grapnel_error *error)
{
    CLEANUP(reader_free)
    struct reader reader = {.follower = follower, .live = live, .modules = modules, .arena = arena, .process = process};
    reader.managed =
        (struct managed_reader){.recording = follower->recording, .owner = follower->chunk, .arena = arena};
    const struct process_row *row = follower_row(follower);
    if (!read_header(&reader, row) || !read_sites_and_threads(&reader, row))
        return FAIL_NO_MEMORY(error);
    read_failures(&reader, row);
    add_up(process);
    if (!follower->name)
        return GRAPNEL_OK;
    VECTOR_FOR_EACH (step, &follower->timeline.steps)
        if (!VECTOR_ADD(&reader.timeline.steps, *step))
            return FAIL_NO_MEMORY(error);
    process->peak = timeline_peak(&reader.timeline);
    return GRAPNEL_OK;
}
