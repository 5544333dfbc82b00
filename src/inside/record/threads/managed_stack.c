#include "inside/record/threads/managed_stack.h"

#include "core/base/hash.h"
#include "core/base/macros.h"
#include "inside/record/recorder.h"
#include "inside/record/threads/known_records.h"
#include "inside/record/threads/pool_name.h"

enum {
    FRAMES_OF_EXECUTOR = 6 /* at most, down to the one that starts a worker */
};

static uint32_t publish(_Atomic uint32_t *place, const void *record)
{
    uint32_t offset = recording_offset_of(recorder.recording, record);
    *place = offset;
    return offset;
}

uint32_t managed_text_record(struct process_row *row, const char *text)
{
    size_t length = strlen(text);
    length = LESSER(length, (size_t)MANAGED_TEXT_SIZE - 1);
    _Atomic uint32_t *place = record_index_place(known_records, hash_bytes(text, length, SEED_OF_TEXT));
    if (!place || *place)
        return place ? *place : 0;
    struct text_record *record = recorder_new_record(row, sizeof *record + length + 1);
    if (!record)
        return 0;
    memcpy(record->text, text, length);
    return publish(place, record);
}

bool managed_stack_add(struct managed_stack *stack, const char *function, const char *file, uint32_t line)
{
    if (stack->depth == MANAGED_MAX_DEPTH) {
        stack->is_truncated = true;
        return false;
    }
    struct recorded_managed_frame frame = {managed_text_record(stack->row, function),
                                           file ? managed_text_record(stack->row, file) : 0, line};
    stack->starts_worker |= stack->depth < FRAMES_OF_EXECUTOR && function_starts_worker(function);
    stack->frames[stack->depth++] = frame;
    stack->has_failed |= !frame.function || (file && !frame.file);
    return !stack->has_failed;
}

uint32_t managed_stack_record(const struct managed_stack *stack)
{
    if (!stack->depth || stack->has_failed)
        return 0;
    size_t size = stack->depth * sizeof *stack->frames;
    uint64_t seed = stack->is_truncated ? SEED_OF_TRUNCATED_STACK : SEED_OF_WHOLE_STACK;
    _Atomic uint32_t *place = record_index_place(known_records, hash_bytes(stack->frames, size, seed));
    if (!place || *place)
        return place ? *place : 0;
    struct managed_stack_record *record = recorder_new_record(stack->row, sizeof *record + size);
    if (!record)
        return 0;
    record->depth = stack->depth;
    record->truncated = stack->is_truncated;
    record->starts_worker = stack->starts_worker;
    memcpy(record->frames, stack->frames, size);
    return publish(place, record);
}
