/* Fills a small buffer with code, or with its unwind rules. Signal-safe. */
#pragma once

#include "core/base/cursor.h"

struct emitter {
    uint8_t *bytes;
    size_t size, capacity;
    uint64_t address; /* where bytes[0] will be */
    bool failed;      /* something did not fit, or was out of reach */
};

static inline void emit(struct emitter *emitter, const void *bytes, size_t size)
{
    if (size > emitter->capacity - emitter->size) {
        emitter->failed = true;
        return;
    }
    memcpy(emitter->bytes + emitter->size, bytes, size);
    emitter->size += size;
}

static inline void emit_number(struct emitter *emitter, uint64_t number, size_t size)
{
    emit(emitter, &number, size);
}

static inline uint64_t emitter_here(const struct emitter *emitter)
{
    return emitter->address + emitter->size;
}
