/* The input and output that the two library drivers share. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static inline bool read_address(uint64_t *address)
{
    char line[32];
    if (!fgets(line, sizeof line, stdin))
        return false;
    *address = strtoull(line, NULL, 16);
    return true;
}

static inline void print_frame(const char *function, const char *file, unsigned line)
{
    printf("%s\n%s:%u\n", function ? function : "??", file ? file : "??", line);
}
