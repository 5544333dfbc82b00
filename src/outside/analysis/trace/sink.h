/* Where a recording's blocks go: to a file, by a thread of its own so that a slow disk holds up nobody; or into memory,
 * where only the newest are kept. Any thread may add blocks. */
#pragma once

#include "outside/analysis/trace/format.h"

#include <pthread.h>
#include <stdio.h>

struct sink_options {
    int fd;        /* borrowed; -1 to keep the blocks in memory */
    uint64_t size; /* of all calls in the file, or of those that are kept */
    /* Called once, from any thread, when nothing more will be recorded: with errno, or with 0 at that size. */
    void (*on_stop)(int number, const struct sink_options *options);
    bool has_spare;
    int spare_fd; /* borrowed: a file that follows what is in memory, for the case that this process is killed */
};

struct sink {
    struct sink_options options;
    pthread_mutex_t lock;
    pthread_cond_t has_work;
    pthread_t writer;
    bool is_writing, is_closing;

    struct queued_block *first, **end;
    struct queued_block *unspared; /* the first that the spare file lacks */
    struct bytes kept;             /* in memory: all blocks but those of calls */
    uint64_t queued_size, accepted_size;
    uint64_t overwritten_calls;
    bool has_reached_cap;
    int failure; /* errno */
};

/* False with errno set. Close it either way. */
bool sink_open(struct sink *sink, const struct sink_options *options);

/* Frees `head`. Such a block is never dropped. */
void sink_add(struct sink *sink, enum block_type type, struct bytes *head);
/* False if it was dropped: the disk is behind, or the recording has stopped. One that `must_fit` waits in line. */
bool sink_add_calls(struct sink *sink, const struct bytes *head, const struct bytes *body, uint64_t calls,
                    bool must_fit);

/* In memory: all that is kept, as a trace that lacks only its last block. */
void sink_write_kept(struct sink *sink, FILE *stream);

/* Waits for the file to be written. */
void sink_finish(struct sink *sink);
void sink_close(struct sink *sink);
