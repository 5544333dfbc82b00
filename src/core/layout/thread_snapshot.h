/* A snapshot that a program took of its own recording: this head, and then the chunks that had been used. */
#pragma once

#include <stdint.h>

struct snapshot_head {
    uint64_t started, taken; /* by system_milliseconds */
    char name[1024];         /* the pattern, or empty */
};
