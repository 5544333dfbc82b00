#include "outside/analysis/threads/managed_frames.h"

#include "core/base/hash.h"
#include "outside/analysis/threads/rows.h"

bool managed_text_read(struct managed_reader *reader, uint32_t offset, const char **text)
{
    char copy[MANAGED_TEXT_SIZE];
    if ((*text = table_find(&reader->texts, offset)) ||
        !record_text(reader->recording, reader->owner, offset, copy, sizeof copy))
        return true;
    *text = table_add(&reader->texts, offset, (char *)arena_string(reader->arena, copy, sizeof copy));
    return *text != NULL;
}

bool managed_frames_read(struct managed_reader *reader, uint32_t offset, struct managed_frames *stack)
{
    stack->depth = 0;
    stack->is_truncated = false;
    if (!offset)
        return true;
    struct cursor bytes = record_bytes(reader->recording, reader->owner, offset, sizeof(struct managed_stack_record));
    cursor_take(&bytes, offsetof(struct managed_stack_record, depth));
    uint64_t depth = cursor_unsigned(&bytes, sizeof(uint32_t));
    bool was_cut = cursor_unsigned(&bytes, sizeof(uint32_t));
    cursor_take(&bytes,
                offsetof(struct managed_stack_record, frames) - offsetof(struct managed_stack_record, starts_worker));
    for (; stack->depth < depth && stack->depth < MANAGED_MAX_DEPTH; stack->depth++) {
        struct managed_frame *frame = &stack->frames[stack->depth];
        if (!managed_text_read(reader, (uint32_t)cursor_unsigned(&bytes, sizeof(uint32_t)), &frame->function) ||
            !managed_text_read(reader, (uint32_t)cursor_unsigned(&bytes, sizeof(uint32_t)), &frame->file))
            return false;
        frame->line = (uint32_t)cursor_unsigned(&bytes, sizeof(uint32_t));
        if (!frame->function)
            break;
    }
    stack->is_truncated = was_cut || bytes.failed || stack->depth < depth;
    return true;
}

uint64_t managed_frames_hash(const struct managed_frame *frames, size_t depth, uint64_t seed)
{
    for (size_t i = 0; i < depth; i++) {
        const char *file = frames[i].file ? frames[i].file : "";
        seed = hash_string(frames[i].function, seed + frames[i].line);
        seed = hash_string(file, seed);
    }
    return seed;
}
