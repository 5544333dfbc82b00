#include "outside/analysis/trace/ring_file.h"

#include "core/base/macros.h"

#include <unistd.h>

enum {
    START = sizeof(struct trace_header),
    FRAME = sizeof(struct block_frame),
    LONGEST_FILLER = MAX_BLOCK_PART / 4
};

static bool write_at(const struct ring_file *ring, const void *bytes, size_t size, uint64_t offset)
{
    return pwrite(ring->fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

static bool write_filler(const struct ring_file *ring, uint64_t start, uint64_t end)
{
    struct block_frame frame = {.type = BLOCK_FILLER, .body_size = (uint32_t)(end - start - FRAME)};
    frame.head_sum = block_head_sum(&frame, "");
    return write_at(ring, &frame, sizeof frame, start);
}

bool ring_file_begin(struct ring_file *ring, int fd, uint64_t room)
{
    uint64_t end = START + ROUND_UP(room, 64) + 64;
    *ring = (struct ring_file){fd, START, end, end};
    bool is_written = ftruncate(fd, (off_t)end) == 0;
    for (uint64_t at = START; is_written && at < end; at += LONGEST_FILLER)
        is_written = write_filler(ring, at, LESSER(at + LONGEST_FILLER, end));
    return is_written && write_at(ring, &(struct trace_header){TRACE_MAGIC, TRACE_VERSION}, START, 0);
}

/* The end of the first block that ends at `least` or later. 0 on failure. */
static uint64_t end_of_block(const struct ring_file *ring, uint64_t least)
{
    uint64_t end = ring->next;
    for (struct block_frame frame; end < least; end += (uint64_t)FRAME + frame.head_size + frame.body_size)
        if (pread(ring->fd, &frame, sizeof frame, (off_t)end) != sizeof frame)
            return 0;
    return end;
}

/* It is built under a filler, whose frame it replaces last. */
bool ring_file_add_calls(struct ring_file *ring, const struct bytes *block)
{
    if (block->size + FRAME > LESSER(ring->end - START, (uint64_t)LONGEST_FILLER))
        return true;
    if (ring->next + block->size + FRAME > ring->end) {
        if (!write_filler(ring, ring->next, ring->end))
            return false;
        ring->next = START;
    }
    uint64_t start = ring->next;
    uint64_t end = end_of_block(ring, start + block->size + FRAME);
    ring->next += block->size;
    return end && write_filler(ring, start, end) && write_filler(ring, ring->next, end) &&
           write_at(ring, block->data + FRAME, block->size - FRAME, start + FRAME) &&
           write_at(ring, block->data, FRAME, start);
}

bool ring_file_append(struct ring_file *ring, const struct bytes *blocks)
{
    ring->size += blocks->size;
    return !blocks->size || write_at(ring, blocks->data, blocks->size, ring->size - blocks->size);
}
