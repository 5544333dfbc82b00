/* Reads a site's Java or Python stack out of a recording, which is trusted no more than in rows.h. */
#pragma once

#include "core/layout/managed_records.h"
#include "outside/analysis/threads/result.h"

/* Start with only the first three fields set, and free `texts`. Its strings are the arena's. */
struct managed_reader {
    const struct recording *recording;
    uint32_t owner;
    struct arena *arena;
    struct table texts; /* by the offset of their record */
};

struct managed_frames {
    struct managed_frame frames[MANAGED_MAX_DEPTH];
    size_t depth;
    bool is_truncated;
};

/* Sets `*text` to NULL if there is no such record. False when out of memory. */
bool managed_text_read(struct managed_reader *reader, uint32_t offset, const char **text);

/* Empty if `offset` is 0, and truncated where it is damaged. False when out of memory. */
bool managed_frames_read(struct managed_reader *reader, uint32_t offset, struct managed_frames *stack);

/* Of the functions, files and lines. Gives `seed` for no frames. */
uint64_t managed_frames_hash(const struct managed_frame *frames, size_t depth, uint64_t seed);
