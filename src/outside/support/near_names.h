/* Keeps the few names that are nearest to a mistyped one. */
#pragma once

#include <stdbool.h>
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
/* The two halves of that, for a name that is shown in another form than it is compared in. */
bool near_names_would_keep(const struct near_names *names, size_t distance);
void near_names_keep(struct near_names *names, struct near_name offered);
/* "did you mean a, b or c? ", or nothing if none was near. */
const char *near_names_sentence(struct near_names *names);
