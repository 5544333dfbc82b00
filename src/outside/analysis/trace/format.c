#include "outside/analysis/trace/format.h"

#include "core/base/hash.h"

uint32_t block_body_sum(const void *body, size_t size)
{
    return (uint32_t)hash_bytes(body, size, 0);
}

uint32_t block_head_sum(const struct block_frame *frame, const void *head)
{
    return (uint32_t)hash_bytes(head, frame->head_size, hash_bytes(frame, offsetof(struct block_frame, head_sum), 0));
}

void block_write(struct bytes *file, enum block_type type, const struct bytes *head, const struct bytes *body)
{
    static const struct bytes nothing;
    body = body ? body : &nothing;
    struct block_frame frame = {type, (uint32_t)head->size, (uint32_t)body->size,
                                block_body_sum(body->data, body->size), 0};
    frame.head_sum = block_head_sum(&frame, head->data);
    file->failed |= head->failed || body->failed;
    bytes_reserve(file, sizeof frame + head->size + body->size);
    bytes_add(file, &frame, sizeof frame);
    bytes_add(file, head->data, head->size);
    bytes_add(file, body->data, body->size);
}
