#include "outside/analysis/threads/rows.h"

#include "core/base/text.h"
#include "core/layout/managed_records.h"

static bool next_chunk(struct row_walk *walk)
{
    do
        walk->chunk = recording_next(walk->recording, walk->chunk, walk->kind);
    while (walk->chunk && recording_tag(walk->recording, walk->chunk).owner != walk->owner);
    walk->index = 0;
    return walk->chunk != 0;
}

static void read_whole_name(struct row_walk *walk, const struct thread_row *row, uint32_t offset)
{
    struct text name = TEXT_IN(walk->whole_name);
    if (walk->kind == CHUNK_RELEASED_NAMED)
        text_add_bytes(&name, ((const struct named_thread_row *)row)->whole_name, WHOLE_NAME_SIZE);
    else if (offset)
        record_text(walk->recording, walk->owner, offset, walk->whole_name, sizeof walk->whole_name);
}

struct thread_row *row_walk_next(struct row_walk *walk, struct thread_row *copy)
{
    uint32_t size = thread_row_size(walk->kind);
    while ((walk->chunk && walk->index < CHUNK_SIZE / size) || next_chunk(walk)) {
        struct thread_row *row = recording_at(walk->recording, walk->chunk * CHUNK_SIZE + walk->index++ * size);
        uint32_t flags = row->flags;
        if (!(flags & THREAD_EXISTS))
            continue;
        memcpy(copy, row, sizeof *copy);
        copy->flags = flags;
        copy->name[THREAD_NAME_SIZE - 1] = '\0';
        read_whole_name(walk, row, copy->whole_name);
        return row;
    }
    return NULL;
}

bool record_text(const struct recording *recording, uint32_t owner, uint32_t offset, char *text, size_t capacity)
{
    struct text copy = text_in(text, capacity);
    struct cursor bytes = record_bytes(recording, owner, offset, sizeof(struct text_record));
    cursor_take(&bytes, sizeof(struct text_record));
    if (!bytes.failed)
        text_add_bytes(&copy, (const char *)bytes.data, bytes.left);
    return !bytes.failed;
}

struct cursor record_bytes(const struct recording *recording, uint32_t owner, uint32_t offset, size_t least_size)
{
    uint32_t chunk = offset / CHUNK_SIZE;
    struct chunk_tag tag = chunk < CHUNK_COUNT ? recording_tag(recording, chunk) : (struct chunk_tag){0};
    if (tag.kind != CHUNK_RECORDS || tag.owner != owner)
        return cursor_over(NULL, 0, 0);
    struct cursor rest = cursor_over(recording_at(recording, offset), CHUNK_SIZE - offset % CHUNK_SIZE, offset);
    struct cursor head = rest;
    cursor_take(&head, offsetof(struct record_head, size));
    uint64_t size = cursor_unsigned(&head, sizeof(uint32_t));
    return size >= least_size ? cursor_split(&rest, size) : cursor_over(NULL, 0, 0);
}
