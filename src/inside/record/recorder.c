#include "inside/record/recorder.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/system.h"
#include "core/base/text.h"
#include "core/layout/module_record.h"

#include <sys/auxv.h>
#include <sys/mman.h>

struct recorder recorder;

void *recorder_allocate_per_process(size_t size)
{
    void *memory = system_allocate(size);
    if (!memory)
        return NULL;
    if (SYSCALL(madvise, memory, size, MADV_WIPEONFORK) == 0)
        return memory;
    system_free(memory, size);
    return NULL;
}

enum grapnel_status recorder_start(struct recording *recording, struct grapnel_error *error)
{
    recorder.recording = recording;
    recorder.task = recording->task;
    text_copy(recorder.library, sizeof recorder.library, recording->library);
    /* With no AT_BASE the loader was run as the program, and /proc names the loader. */
    if (!getauxval(AT_BASE) || !system_read_link("/proc/self/exe", recorder.executable, sizeof recorder.executable))
        text_copy(recorder.executable, sizeof recorder.executable, (const char *)getauxval(AT_EXECFN));
    recorder.state = recorder_allocate_per_process(sizeof *recorder.state);
    return recorder.state ? GRAPNEL_OK : FAIL_NO_MEMORY(error);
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
