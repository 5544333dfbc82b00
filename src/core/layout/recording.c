#include "core/layout/recording.h"

#include "core/base/macros.h"
#include "core/base/system.h"

#include <linux/futex.h>
#include <string.h>

/* The command frees what it can this often, long before the pool fills. */
enum {
    CLAIMS_PER_RING = 16
};

uint32_t recording_next(const struct recording *recording, uint32_t chunk, enum chunk_kind kind)
{
    uint32_t limit = recording->chunk_limit;
    limit = LESSER(limit, (uint32_t)CHUNK_COUNT);
    for (chunk = GREATER(chunk + 1, (uint32_t)FIRST_CHUNK); chunk < limit; chunk++)
        if (recording_tag(recording, chunk).kind == kind)
            return chunk;
    return 0;
}

/* The lowest free chunk, so that the pages touched follow the most chunks in use at once. */
uint32_t recording_claim(struct recording *recording)
{
    if (++recording->claims % CLAIMS_PER_RING == 0)
        recording_ring(recording);
    for (uint32_t chunk = FIRST_CHUNK; chunk < CHUNK_COUNT; chunk++) {
        struct chunk_tag tag = recording_tag(recording, chunk);
        if (tag.kind != CHUNK_FREE ||
            !atomic_compare_exchange_strong(&recording->tags[chunk], &tag, (struct chunk_tag){.kind = CHUNK_BUSY}))
            continue;
        memset(recording_chunk(recording, chunk), 0, CHUNK_SIZE);
        for (uint32_t limit = recording->chunk_limit; limit <= chunk;)
            if (atomic_compare_exchange_weak(&recording->chunk_limit, &limit, chunk + 1))
                break;
        return chunk;
    }
    return 0;
}

void recording_publish(struct recording *recording, uint32_t chunk, enum chunk_kind kind, uint32_t owner)
{
    atomic_store(&recording->tags[chunk], ((struct chunk_tag){(uint16_t)kind, (uint16_t)owner}));
}

void recording_release(struct recording *recording, uint32_t chunk)
{
    recording_publish(recording, chunk, CHUNK_FREE, 0);
}

void *recording_allocate(struct recording *recording, _Atomic uint32_t *cursor, enum chunk_kind kind, uint32_t owner,
                         uint32_t size)
{
    for (uint32_t offset = *cursor;;) {
        uint32_t room = -offset % CHUNK_SIZE;
        if (size <= room) {
            if (atomic_compare_exchange_weak(cursor, &offset, offset + size))
                return recording_at(recording, offset);
            continue;
        }
        uint32_t chunk = recording_claim(recording);
        if (!chunk)
            return NULL;
        /* Tagged first: once the cursor points here, other threads write to it. */
        recording_publish(recording, chunk, kind, owner);
        if (atomic_compare_exchange_strong(cursor, &offset, chunk * CHUNK_SIZE + size))
            return recording_chunk(recording, chunk);
        recording_release(recording, chunk);
    }
}

bool recording_is_read(const struct recording *recording)
{
    return !recording->closed && !(recording->reader & FUTEX_OWNER_DIED);
}

void recording_ring(struct recording *recording)
{
    recording->doorbell++;
    system_wake(&recording->doorbell);
}
