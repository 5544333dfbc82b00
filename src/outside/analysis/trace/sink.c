#include "outside/analysis/trace/sink.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Some tenths of a second of a program that does nothing but call. */
enum {
    MAX_QUEUED_SIZE = 64 << 20
};

struct queued_block {
    struct queued_block *next;
    struct bytes bytes;
    uint64_t calls;
};

static struct queued_block *take_first(struct sink *sink)
{
    struct queued_block *block = sink->first;
    if (!(sink->first = block->next))
        sink->end = &sink->first;
    sink->queued_size -= block->bytes.size;
    return block;
}

static void free_block(struct queued_block *block)
{
    bytes_free(&block->bytes);
    free(block);
}

/* With the lock held. */
static void stop(struct sink *sink, int number)
{
    if (!sink->failure && (number || !sink->has_reached_cap))
        sink->options.on_stop(number, &sink->options);
    sink->has_reached_cap |= !number;
    sink->failure = sink->failure ? sink->failure : number;
}

static int write_all(int fd, const struct bytes *bytes)
{
    for (size_t done = 0; done < bytes->size;) {
        ssize_t written = write(fd, bytes->data + done, bytes->size - done);
        if (written < 0 && errno != EINTR)
            return errno;
        done += written > 0 ? (size_t)written : 0;
    }
    return 0;
}

static void *write_queue(void *context)
{
    struct sink *sink = context;
    pthread_mutex_lock(&sink->lock);
    while (sink->first || !sink->is_closing) {
        if (!sink->first) {
            pthread_cond_wait(&sink->has_work, &sink->lock);
            continue;
        }
        struct queued_block *block = take_first(sink);
        bool has_failed = sink->failure;
        pthread_mutex_unlock(&sink->lock);
        int number = has_failed ? 0 : write_all(sink->options.fd, &block->bytes);
        free_block(block);
        pthread_mutex_lock(&sink->lock);
        if (number)
            stop(sink, number);
    }
    pthread_mutex_unlock(&sink->lock);
    return NULL;
}

/* Takes `bytes`. With the lock held. */
static bool enqueue(struct sink *sink, struct bytes *bytes, uint64_t calls)
{
    struct queued_block *block = bytes->failed ? NULL : malloc(sizeof *block);
    if (!block) {
        bytes_free(bytes);
        stop(sink, ENOMEM);
        return false;
    }
    *block = (struct queued_block){NULL, *bytes, calls};
    *sink->end = block;
    sink->end = &block->next;
    sink->queued_size += bytes->size;
    pthread_cond_signal(&sink->has_work);
    return true;
}

/* Takes `bytes`. */
static void add_for_good(struct sink *sink, struct bytes *bytes)
{
    pthread_mutex_lock(&sink->lock);
    if (sink->options.fd >= 0) {
        sink->accepted_size += bytes->size;
        enqueue(sink, bytes, 0);
    } else {
        bytes_add(&sink->kept, bytes->data, bytes->size);
        if (bytes->failed || sink->kept.failed)
            stop(sink, ENOMEM);
        bytes_free(bytes);
    }
    pthread_mutex_unlock(&sink->lock);
}

bool sink_open(struct sink *sink, const struct sink_options *options)
{
    *sink = (struct sink){.options = *options,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .has_work = PTHREAD_COND_INITIALIZER,
                          .end = &sink->first};
    struct bytes header = {0};
    bytes_add(&header, &(struct trace_header){TRACE_MAGIC, TRACE_VERSION}, sizeof(struct trace_header));
    add_for_good(sink, &header);
    errno = options->fd >= 0 ? pthread_create(&sink->writer, NULL, write_queue, sink) : 0;
    sink->is_writing = options->fd >= 0 && !errno;
    return !errno;
}

void sink_add(struct sink *sink, enum block_type type, struct bytes *head)
{
    struct bytes block = {0};
    block_write(&block, type, head, NULL);
    bytes_free(head);
    add_for_good(sink, &block);
}

bool sink_add_calls(struct sink *sink, const struct bytes *head, const struct bytes *body, uint64_t calls,
                    bool must_fit)
{
    struct bytes block = {0};
    block_write(&block, BLOCK_CALLS, head, body);
    pthread_mutex_lock(&sink->lock);
    bool is_file = sink->options.fd >= 0;
    if (is_file && sink->accepted_size + block.size > sink->options.size)
        stop(sink, 0);
    while (!is_file && sink->first && sink->queued_size + block.size > sink->options.size) {
        sink->overwritten_calls += sink->first->calls;
        free_block(take_first(sink));
    }
    bool fits =
        !sink->failure && !sink->has_reached_cap && (!is_file || must_fit || sink->queued_size < MAX_QUEUED_SIZE);
    sink->accepted_size += fits ? block.size : 0;
    if (!fits)
        bytes_free(&block);
    fits = fits && enqueue(sink, &block, calls);
    pthread_mutex_unlock(&sink->lock);
    return fits;
}

void sink_write_kept(struct sink *sink, FILE *stream)
{
    pthread_mutex_lock(&sink->lock);
    fwrite(sink->kept.data, 1, sink->kept.size, stream);
    for (const struct queued_block *block = sink->first; block; block = block->next)
        fwrite(block->bytes.data, 1, block->bytes.size, stream);
    pthread_mutex_unlock(&sink->lock);
}

void sink_finish(struct sink *sink)
{
    if (!sink->is_writing)
        return;
    pthread_mutex_lock(&sink->lock);
    sink->is_closing = true;
    pthread_cond_signal(&sink->has_work);
    pthread_mutex_unlock(&sink->lock);
    pthread_join(sink->writer, NULL);
    sink->is_writing = false;
}

void sink_close(struct sink *sink)
{
    sink_finish(sink);
    while (sink->first)
        free_block(take_first(sink));
    bytes_free(&sink->kept);
}
