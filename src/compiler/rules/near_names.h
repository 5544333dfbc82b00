/* Keeps the few names that are nearest to a mistyped one. */
#pragma once

#include <stddef.h>

enum {
    MOST_NEAR_NAMES = 5
};

/* Set `typed`, and zero the rest. The names are borrowed. */
struct near_names {
    const char *typed;
    size_t count;
    struct near_name {
        const char *name;
        size_t distance;
    } nearest[MOST_NEAR_NAMES];
    char sentence[128];
};

void near_names_offer(struct near_names *names, const char *name);
/* "did you mean a, b or c? ", or nothing if none was near. */
const char *near_names_sentence(struct near_names *names);
