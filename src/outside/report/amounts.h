/* Counts, sizes and durations, for people. */
#pragma once

#include <stdint.h>

struct amount_text {
    char text[32];
};

/* As "1,024". */
struct amount_text count_text(uint64_t count);
/* As "24 MiB". */
struct amount_text size_text(uint64_t bytes);
/* As "91.20 ms". In ASCII, so that its length is its width. */
struct amount_text duration_text(uint64_t ns);
/* Roughly, as "4.2 s", "17 min" or "3 days". */
struct amount_text span_text(double seconds);
/* As "12 a second" or "3.5 an hour". */
struct amount_text rate_text(double per_second);

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
