/* The code of the function that holds an address, by the unwind tables. Signal-safe. */
#pragma once

#include "core/unwind/eh_frame.h"

/* A failed cursor at address 0 if no entry covers it. */
static inline struct cursor whole_function_at(const struct image *image, uint64_t address)
{
    struct frame_entry entry;
    if (!eh_frame_find(image, address, &entry))
        return cursor_over(NULL, 0, 0);
    struct cursor rest = image_bytes_from(image, entry.start);
    return cursor_split(&rest, entry.end - entry.start);
}
