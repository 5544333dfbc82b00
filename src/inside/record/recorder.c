#include "inside/record/recorder.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/system.h"
#include "core/base/text.h"
#include "core/layout/module_record.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

enum {
    MAX_REGIONS = 16
};

struct recorder recorder;

static struct region {
    void *start;
    size_t size;
} regions[MAX_REGIONS];
static size_t region_count;

static _Atomic bool is_open, leaves_out_children;
static _Atomic uint32_t *entered; /* how many threads have; a fork leaves them behind */

static void *wiped_on_fork(void *memory, size_t size)
{
    return memory && SYSCALL(madvise, memory, size, MADV_WIPEONFORK) == 0 ? memory : NULL;
}

void *recorder_allocate_per_recording(size_t size)
{
    void *memory = region_count < MAX_REGIONS ? system_allocate(size) : NULL;
    if (memory)
        regions[region_count++] = (struct region){memory, size};
    return memory;
}

void *recorder_allocate_per_process(size_t size)
{
    return wiped_on_fork(recorder_allocate_per_recording(size), size);
}

enum grapnel_status recorder_start(struct recording *recording, struct grapnel_error *error)
{
    recorder.recording = recording;
    recorder.task = recording->task;
    text_copy(recorder.library, sizeof recorder.library, recording->library);
    /* With no AT_BASE the loader was run as the program, and /proc names the loader. */
    if (!getauxval(AT_BASE) || !system_read_link("/proc/self/exe", recorder.executable, sizeof recorder.executable))
        text_copy(recorder.executable, sizeof recorder.executable, (const char *)getauxval(AT_EXECFN));
    if (!entered)
        entered = wiped_on_fork(system_allocate(sizeof *entered), sizeof *entered);
    if (entered && !recorder.state)
        recorder.state = recorder_allocate_per_process(sizeof *recorder.state);
    if (!recorder.state)
        return FAIL_NO_MEMORY(error);
    recorder.generation++;
    leaves_out_children = false;
    is_open = true;
    return GRAPNEL_OK;
}

void recorder_leave_out_children(void)
{
    leaves_out_children = true;
}

bool recorder_stop(unsigned patience_ms)
{
    is_open = false;
    for (uint32_t count; entered && (count = *entered); patience_ms--) {
        if (!patience_ms)
            return false;
        system_wait(entered, count, 1);
    }
    for (const struct region *region = regions; region < regions + region_count; region++)
        if (SYSCALL(madvise, region->start, region->size, MADV_DONTNEED) != 0) /* locked memory */
            memset(region->start, 0, region->size);
    recorder.recording = NULL;
    return true;
}

bool recorder_enter(void)
{
    if (!is_open)
        return false;
    recorder_enter_again();
    if (LIKELY(is_open && recording_is_read(recorder.recording) && (!leaves_out_children || recorder.state->row)))
        return true;
    recorder_leave();
    return false;
}

void recorder_enter_again(void)
{
    ++*entered;
}

/* The count is 0 already if a signal handler has forked meanwhile. */
void recorder_leave(void)
{
    for (uint32_t count = *entered; count && !atomic_compare_exchange_weak(entered, &count, count - 1);)
        continue;
}

struct process_row *recorder_row(void)
{
    struct recording *recording = recorder.recording;
    if (recording->closed)
        return NULL;
    struct process_row *row = recorder.state->row;
    if (LIKELY(row))
        return row;

    struct process_row *made =
        process_row_claim(recording, (int32_t)SYSCALL(getpid), PROCESS_OBSERVED, recorder.executable);
    if (!made)
        return NULL;
    if (!atomic_compare_exchange_strong(&recorder.state->row, &row, made)) {
        process_row_release(recording, made);
        return row;
    }
    process_row_publish(recording, made);
    return made;
}

struct process_row *recorder_existing_row(void)
{
    struct process_row *row = recorder.state->row;
    return row && row->pid == SYSCALL(getpid) ? row : NULL;
}

void recorder_note_gap(enum observation_gap gap)
{
    struct process_row *row = recorder_row();
    if (row)
        row->gap = gap;
    else
        recorder.recording->lost++;
}

void *recorder_new_record(struct process_row *row, size_t size)
{
    uint32_t rounded = (uint32_t)ROUND_UP(size, 8);
    struct record_head *record = recording_allocate(recorder.recording, &recorder.state->record_cursor, CHUNK_RECORDS,
                                                    recording_chunk_of(recorder.recording, row), rounded);
    if (record)
        record->size = rounded;
    return record;
}

uint32_t recorder_link_record(_Atomic uint32_t *list, void *record)
{
    uint32_t offset = recording_offset_of(recorder.recording, record);
    uint32_t newest = *list;
    do
        ((struct record_head *)record)->next = newest;
    while (!atomic_compare_exchange_weak(list, &newest, offset));
    return offset;
}
