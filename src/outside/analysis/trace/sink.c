#include "outside/analysis/trace/sink.h"

#include "core/base/macros.h"
#include "outside/analysis/trace/ring_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Some tenths of a second of a program that does nothing but call. */
enum {
    MAX_QUEUED_SIZE = 64 << 20,
    SPARE_EVERY_NS = 200000000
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
    if (sink->unspared == block)
        sink->unspared = block->next;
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

/* With the lock held, which it lets go of for each write. Calls come after the functions that they mention. */
static bool update_spare(struct sink *sink, struct ring_file *ring, size_t *kept_size)
{
    bool is_written = true;
    for (uint64_t copied = 0; is_written && !sink->is_closing && copied < sink->options.size;) {
        CLEANUP(bytes_free) struct bytes copy = {0};
        bool is_calls = *kept_size >= sink->kept.size;
        if (is_calls && !sink->unspared)
            break;
        if (is_calls) {
            bytes_add(&copy, sink->unspared->bytes.data, sink->unspared->bytes.size);
            sink->unspared = sink->unspared->next;
            copied += copy.size;
        } else {
            bytes_add(&copy, sink->kept.data + *kept_size, sink->kept.size - *kept_size);
            *kept_size = sink->kept.size;
        }
        pthread_mutex_unlock(&sink->lock);
        is_written = !copy.failed && (is_calls ? ring_file_add_calls(ring, &copy) : ring_file_append(ring, &copy));
        pthread_mutex_lock(&sink->lock);
    }
    return is_written;
}

/* A failure costs only the spare: the trace itself is written from memory. */
static void *keep_spare(void *context)
{
    struct sink *sink = context;
    struct ring_file ring;
    size_t kept_size = sizeof(struct trace_header);
    bool is_written = ring_file_begin(&ring, sink->options.spare_fd, sink->options.size);
    pthread_mutex_lock(&sink->lock);
    while (is_written && update_spare(sink, &ring, &kept_size) && !sink->is_closing) {
        struct timespec until;
        clock_gettime(CLOCK_MONOTONIC, &until);
        long ns = until.tv_nsec + SPARE_EVERY_NS;
        until = (struct timespec){until.tv_sec + ns / 1000000000, ns % 1000000000};
        pthread_cond_clockwait(&sink->has_work, &sink->lock, CLOCK_MONOTONIC, &until);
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
    if (sink->options.fd >= 0)
        pthread_cond_signal(&sink->has_work);
    else if (!sink->unspared)
        sink->unspared = block;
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
    void *(*work)(void *) = options->fd >= 0 ? write_queue : options->has_spare ? keep_spare : NULL;
    errno = work ? pthread_create(&sink->writer, NULL, work, sink) : 0;
    sink->is_writing = work && !errno;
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
