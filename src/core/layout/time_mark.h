/* What `grapnel cc --time` leaves in a module for each function that it marks. Programs that were built with it must go
 * on working, so this never changes. */
#pragma once

#include <stdint.h>

#define TIME_MARK_SECTION "grapnel_marks"

/* The function calls `hook`, unless that is NULL, as it is entered and as it is left. */
struct time_mark {
    void (*hook)(const struct time_mark *mark, unsigned is_exit);
    uint32_t number;
    int32_t name; /* from this field to the function's symbol */
};
