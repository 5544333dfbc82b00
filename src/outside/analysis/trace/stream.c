#include "outside/analysis/trace/stream.h"

#include "core/base/macros.h"

bool stream_begin_block(struct stream *stream)
{
    struct bytes *body = &stream->body;
    if (!body->size) {
        size_t count = 0;
        for (size_t i = 0; i < stream->written; i++)
            count += stream->frames.items[i].code != 0;
        bytes_add_number(body, stream->written_tick - stream->context->first_tick);
        bytes_add_number(body, count);
        for (size_t i = 0; i < stream->written; i++)
            if (stream->frames.items[i].code)
                bytes_add_number(body, (stream->frames.items[i].code - CODE_FIRST_CALL) / 2);
    }
    stream->is_out_of_memory |= !bytes_reserve(body, (size_t)3 * MAX_NUMBER_SIZE);
    return !body->failed;
}

void stream_write_starts(struct stream *stream, size_t count)
{
    for (; stream->written < count; stream->written++) {
        const struct open_frame *frame = &stream->frames.items[stream->written];
        bool is_resumed = frame->flags & FRAME_IS_RESUMED;
        if (!frame->code)
            continue;
        stream_put(stream, GREATER(frame->start, stream->written_tick), true, frame->code + is_resumed);
        if (is_resumed)
            bytes_add_number(&stream->body, frame->earlier);
        stream->calls += !is_resumed;
    }
}

static void write_head(const struct stream *stream, uint64_t until, struct bytes *head)
{
    const struct stream_context *context = stream->context;
    const uint64_t numbers[] = {
        stream->number,     stream->sequence, (uint32_t)stream->pid,       (uint32_t)stream->tid,
        stream->executable, stream->dropped,  until - context->first_tick, context->clock_ticks,
        context->clock_ns};
    for (size_t i = 0; i < LENGTH_OF(numbers); i++)
        bytes_add_number(head, numbers[i]);
    bytes_add_string(head, stream->name);
}

void stream_flush(struct stream *stream, uint64_t alive_until)
{
    struct stream_context *context = stream->context;
    uint64_t until = GREATER(alive_until, stream->now);
    size_t long_enough = stream->written;
    while (alive_until && long_enough < stream->frames.count &&
           until - stream->frames.items[long_enough].start >= context->min_ticks)
        long_enough++;
    stream_write_starts(stream, long_enough);
    bool has_open_calls = false;
    for (size_t i = 0; alive_until && i < stream->written; i++)
        has_open_calls |= stream->frames.items[i].code != 0;
    if (!stream->body.size && !has_open_calls && !(alive_until && stream->dropped))
        return;

    stream_begin_block(stream);
    stream->number = stream->number ? stream->number : ++context->stream_count;
    struct bytes head = {0};
    write_head(stream, until, &head);
    catalogue_flush(context->catalogue);
    bool is_kept = sink_add_calls(context->sink, &head, &stream->body, stream->calls, alive_until);
    bytes_free(&head);
    stream->dropped = is_kept ? 0 : stream->dropped + stream->calls;
    context->dropped += is_kept ? 0 : stream->calls;
    stream->sequence++;
    stream->calls = stream->body.size = 0;
}

void stream_free(struct stream *stream)
{
    free(stream->frames.items);
    free(stream->stack_starts.items);
    bytes_free(&stream->body);
}
