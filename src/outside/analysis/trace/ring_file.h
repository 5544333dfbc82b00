/* A trace file that holds only the newest calls, and can be read whenever its writer is killed. The calls go round in a
 * stretch at its start, with fillers between them, and all other blocks follow that. */
#pragma once

#include "outside/analysis/trace/format.h"

struct ring_file {
    int fd; /* borrowed */
    uint64_t next, end, size;
};

/* These are false with errno set. */
bool ring_file_begin(struct ring_file *ring, int fd, uint64_t room);
/* One block. It is left out if it is larger than the room. */
bool ring_file_add_calls(struct ring_file *ring, const struct bytes *block);
bool ring_file_append(struct ring_file *ring, const struct bytes *blocks);
