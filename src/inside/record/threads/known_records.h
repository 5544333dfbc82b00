/* The one index of all that the tracker has written for this process. sites_start makes it. */
#pragma once

#include "inside/record/record_index.h"

/* Equal bytes of different kinds must hash apart. */
enum record_seed {
    SEED_OF_TEXT = 1,
    SEED_OF_WHOLE_STACK,
    SEED_OF_TRUNCATED_STACK,
    SEED_OF_JAVA_LOCATIONS,
    SEED_OF_EXAMINED_MODULE,
};

extern struct record_index *known_records;
