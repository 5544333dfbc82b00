#include "outside/analysis/threads/rows.h"

enum {
    ROWS_PER_CHUNK = CHUNK_SIZE / sizeof(struct thread_row)
};

static bool next_chunk(struct row_walk *walk)
{
    do
        walk->chunk = recording_next(walk->recording, walk->chunk, walk->kind);
    while (walk->chunk && recording_tag(walk->recording, walk->chunk).owner != walk->owner);
    walk->index = 0;
    return walk->chunk != 0;
}

struct thread_row *row_walk_next(struct row_walk *walk, struct thread_row *copy)
{
    while ((walk->chunk && walk->index < ROWS_PER_CHUNK) || next_chunk(walk)) {
        struct thread_row *row = (struct thread_row *)recording_chunk(walk->recording, walk->chunk) + walk->index++;
        uint32_t flags = row->flags;
        if (!(flags & THREAD_EXISTS))
            continue;
        memcpy(copy, row, sizeof *copy);
        copy->flags = flags;
        copy->name[THREAD_NAME_SIZE - 1] = '\0';
        return row;
    }
    return NULL;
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
