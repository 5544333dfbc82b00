/* Reads rows and records out of a recording. The program can write anything there at any moment, so everything is
 * bounds-checked, and copied before it is used. */
#pragma once

#include "core/base/cursor.h"
#include "core/layout/process_row.h"
#include "core/layout/thread_rows.h"

/* Visits the rows of one process's threads. Start with only the first three fields set. */
struct row_walk {
    const struct recording *recording;
    uint32_t owner;
    enum chunk_kind kind;
    uint32_t chunk, index;
    char whole_name[WHOLE_NAME_SIZE]; /* of the latest row, from Java or Python; or empty */
};

/* The next row that is in use, and a copy of it with its name terminated. NULL after the last. */
struct thread_row *row_walk_next(struct row_walk *walk, struct thread_row *copy);

/* The text of the record at `offset`, cut to fit. False, and empty, if there is none. */
bool record_text(const struct recording *recording, uint32_t owner, uint32_t offset, char *text, size_t capacity);

/* The record at `offset`, at least `least_size` long, in one of the owner's chunks; otherwise a failed cursor. */
struct cursor record_bytes(const struct recording *recording, uint32_t owner, uint32_t offset, size_t least_size);
