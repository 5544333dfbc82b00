/* <grapnel/threads.h>: the tracker, writing to a recording of the process's own. */
#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/pattern.h"
#include "core/base/system.h"
#include "core/base/text.h"
#include "core/layout/thread_snapshot.h"
#include "inside/record/recorder.h"
#include "inside/record/threads/tracker.h"

#include <grapnel/threads.h>

#include <string.h>
#include <sys/mman.h>

enum {
    STOP_PATIENCE_MS = 1000
};

struct grapnel_threads {
    _Atomic bool is_taken;
    struct recording *recording; /* it stays after a stop while a thread has not left it */
    struct snapshot_head head;
};

struct grapnel_threads_snapshot {
    size_t size; /* from the head on */
    struct snapshot_head head;
    uint8_t chunks[];
};

static struct grapnel_threads only;

static bool release_recording(void)
{
    if (only.recording && !recorder_stop(STOP_PATIENCE_MS))
        return false;
    if (only.recording)
        system_free(only.recording, RECORDING_SIZE);
    only.recording = NULL;
    return true;
}

static enum grapnel_status start(const char *name, struct grapnel_error *error)
{
    if (strlen(name) >= sizeof only.head.name)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "the name pattern is over 1,023 bytes\n", "shorten it");
    CLEANUP(pattern_free) struct pattern pattern;
    TRY(pattern_compile(&pattern, name, error));
    if (!release_recording())
        return FAIL(error, GRAPNEL_SYSTEM_ERROR, "a thread is still inside the last tracker\n", "try again");
    if (!(only.recording = system_allocate(RECORDING_SIZE)))
        return FAIL_NO_MEMORY(error);
    only.head = (struct snapshot_head){.started = system_milliseconds()};
    text_copy(only.head.name, sizeof only.head.name, name);
    only.recording->magic = RECORDING_MAGIC;
    only.recording->task = TASK_THREADS;
    TRY(recorder_start(only.recording, error));
    /* No command will come to look at a failed creation, so no thread is to wait for one. */
    struct process_row *row = recorder_row();
    for (size_t i = 0; row && i < FAILURE_CLASS_COUNT; i++)
        row->failures[i].state = FAILURE_SEEN;
    return tracker_start(error);
}

enum grapnel_status grapnel_threads_start(const struct grapnel_threads_options *options,
                                          struct grapnel_threads **tracker, struct grapnel_error *error)
{
    if (!tracker || (options && options->size < sizeof *options))
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "`tracker` is NULL, or the options' size is not set\n",
                    "set .size = sizeof(struct grapnel_threads_options)");
    *tracker = NULL;
    if (atomic_exchange(&only.is_taken, true))
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "threads are being tracked already\n", "stop that tracker first");
    enum grapnel_status status = start(options && options->name ? options->name : "", error);
    if (status == GRAPNEL_OK)
        *tracker = &only;
    else
        grapnel_threads_stop(&only);
    return status;
}

void grapnel_threads_stop(struct grapnel_threads *tracker)
{
    if (!tracker || !tracker->is_taken)
        return;
    release_recording();
    tracker_stop();
    tracker->is_taken = false;
}

static void copy_chunks(struct recording *copy, const struct recording *recording, uint32_t limit, bool of_records)
{
    for (uint32_t chunk = FIRST_CHUNK; chunk < limit; chunk++) {
        struct chunk_tag tag = recording_tag(recording, chunk);
        if (tag.kind <= CHUNK_PROCESS || (tag.kind == CHUNK_RECORDS) != of_records)
            continue;
        memcpy(recording_chunk(copy, chunk), recording_chunk(recording, chunk), CHUNK_SIZE);
        copy->tags[chunk] = tag;
    }
}

/* Threads first, then the heads of the lists, then the records: so whatever a part refers to is in a later one. */
static void copy_recording(struct recording *copy, const struct recording *recording, uint32_t limit,
                           const struct process_row *row)
{
    copy_chunks(copy, recording, limit, false);
    uint32_t own = recording_chunk_of(recording, row);
    struct process_row *copied = memcpy(recording_chunk(copy, own), row, sizeof *row);
    copied->is_command = true;
    copy->tags[own] = recording_tag(recording, own);
    copy_chunks(copy, recording, limit, true);
    copy->magic = recording->magic;
    copy->chunk_limit = limit;
    copy->lost = recording->lost;
}

static struct grapnel_threads_snapshot *take(const struct grapnel_threads *tracker, const struct process_row *row)
{
    for (;;) {
        uint32_t limit = tracker->recording->chunk_limit;
        size_t size = (size_t)limit * CHUNK_SIZE;
        struct grapnel_threads_snapshot *snapshot = system_allocate(sizeof *snapshot + size);
        if (!snapshot)
            return NULL;
        snapshot->size = sizeof snapshot->head + size;
        snapshot->head = tracker->head;
        snapshot->head.taken = system_milliseconds();
        copy_recording((struct recording *)snapshot->chunks, tracker->recording, limit, row);
        /* Only a record in a chunk that is newer than the copy can be missing from it. */
        if (!recording_next(tracker->recording, limit - 1, CHUNK_RECORDS))
            return snapshot;
        grapnel_threads_snapshot_free(snapshot);
    }
}

enum grapnel_status grapnel_threads_take_snapshot(struct grapnel_threads *tracker,
                                                  struct grapnel_threads_snapshot **snapshot,
                                                  struct grapnel_error *error)
{
    if (!tracker || !snapshot || !recorder_enter())
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "there is no tracker, or `snapshot` is NULL\n",
                    "call grapnel_threads_start first");
    const struct process_row *row = recorder_row();
    *snapshot = row ? take(tracker, row) : NULL;
    recorder_leave();
    return *snapshot ? GRAPNEL_OK : FAIL_NO_MEMORY(error);
}

const void *grapnel_threads_snapshot_bytes(const struct grapnel_threads_snapshot *snapshot, size_t *size)
{
    *size = snapshot->size;
    return &snapshot->head;
}

void grapnel_threads_snapshot_free(struct grapnel_threads_snapshot *snapshot)
{
    if (snapshot)
        system_free(snapshot, offsetof(struct grapnel_threads_snapshot, head) + snapshot->size);
}
