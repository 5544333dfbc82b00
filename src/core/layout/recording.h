/* The shared memory that the command owns and that every process under it writes to.
 *
 * It is a header and a pool of chunks. A process claims chunks without locks and never gives away one that holds
 * results; the command frees them once it has read them and the process has gone. It holds offsets, never pointers,
 * and neither side trusts what it reads there. The agent and the command come from one build, so this layout carries
 * no promise across versions. Signal-safe. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    RECORDING_SIZE = 32 << 20,
    CHUNK_SIZE = 4096,
    CHUNK_COUNT = RECORDING_SIZE / CHUNK_SIZE,
    RECORDING_SECRET_SIZE = 32,
    ROW_PATH_SIZE = 1792,
};

/* Change the last byte with any layout in this folder. */
#define RECORDING_MAGIC 0x6772706e6c000005

enum chunk_kind {
    CHUNK_FREE,
    CHUNK_BUSY,           /* claimed, and not filled in yet */
    CHUNK_PROCESS,        /* one struct process_row */
    CHUNK_THREADS,        /* struct thread_row, reused */
    CHUNK_RELEASED,       /* struct thread_row, each written once */
    CHUNK_RECORDS,        /* struct site_record and struct module_record */
    CHUNK_REQUEST,        /* one request */
    CHUNK_RELEASED_NAMED, /* struct named_thread_row, each written once */
};

/* What the command wants of the agent. */
enum agent_task {
    TASK_THREADS,
    TASK_WHY,
    TASK_PRELOAD,
    TASK_TRACE,
};

struct chunk_tag {
    uint16_t kind;
    uint16_t owner; /* the chunk of the process that it belongs to */
};

struct recording {
    uint64_t magic;
    char proof[RECORDING_SECRET_SIZE]; /* shows the agent that this is its command's recording */
    uint32_t task;
    _Atomic uint32_t reader;   /* a robust futex of the command's, which the kernel marks when that dies */
    uint32_t keep_released;    /* the command wants a row for each released thread too */
    _Atomic uint32_t closed;   /* nobody reads it any more */
    _Atomic uint32_t doorbell; /* a futex; the count of rings */
    _Atomic uint32_t claims;
    _Atomic uint32_t chunk_limit; /* no chunk from here on has been used */
    _Atomic uint64_t lost;        /* threads and processes that found no room even to be counted by process */
    _Atomic struct chunk_tag tags[CHUNK_COUNT];
    char library[ROW_PATH_SIZE]; /* the user's, as LD_PRELOAD names it; or empty */
};

enum {
    FIRST_CHUNK = (sizeof(struct recording) + CHUNK_SIZE - 1) / CHUNK_SIZE
};

static inline void *recording_at(const struct recording *recording, uint32_t offset)
{
    return (uint8_t *)recording + offset;
}

static inline void *recording_chunk(const struct recording *recording, uint32_t chunk)
{
    return recording_at(recording, chunk * CHUNK_SIZE);
}

static inline uint32_t recording_offset_of(const struct recording *recording, const void *inside)
{
    return (uint32_t)((const uint8_t *)inside - (const uint8_t *)recording);
}

static inline uint32_t recording_chunk_of(const struct recording *recording, const void *inside)
{
    return recording_offset_of(recording, inside) / CHUNK_SIZE;
}

static inline struct chunk_tag recording_tag(const struct recording *recording, uint32_t chunk)
{
    return atomic_load(&recording->tags[chunk]);
}

/* The first chunk of `kind` after `chunk`, or 0. Start from 0. */
uint32_t recording_next(const struct recording *recording, uint32_t chunk, enum chunk_kind kind);

/* A zeroed chunk tagged CHUNK_BUSY, or 0 if the pool is full. */
uint32_t recording_claim(struct recording *recording);
void recording_publish(struct recording *recording, uint32_t chunk, enum chunk_kind kind, uint32_t owner);
void recording_release(struct recording *recording, uint32_t chunk);

/* `size` zeroed bytes from the chunk that `*cursor` is filling, or from a new one. NULL if the pool is full.
 * `*cursor` starts at 0 and lives in private memory. `size` is a multiple of 8. */
void *recording_allocate(struct recording *recording, _Atomic uint32_t *cursor, enum chunk_kind kind, uint32_t owner,
                         uint32_t size);

/* False once the command has finished, or has been killed. */
bool recording_is_read(const struct recording *recording);

/* Tells the command to have a look. */
void recording_ring(struct recording *recording);
