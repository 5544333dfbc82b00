/* Counts and durations, for people. */
#pragma once

#include <stdint.h>

struct amount_text {
    char text[32];
};

/* As "1,024". */
struct amount_text count_text(uint64_t count);
/* As "91.20 ms". In ASCII, so that its length is its width. */
struct amount_text duration_text(uint64_t ns);
