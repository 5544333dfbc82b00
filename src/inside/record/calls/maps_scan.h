/* Picks each mapping's bounds out of the text of /proc/PID/maps, a byte at a time, so that no line need be held.
 * Signal-safe. */
#pragma once

#include "core/base/macros.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct memory_span {
    uintptr_t start, end;
};

/* Starts zeroed. */
struct maps_scan {
    uintptr_t bounds[2];
    size_t field;
};

/* True, and fills `mapping`, if `byte` ends a line. */
static inline bool maps_scan_take(struct maps_scan *scan, char byte, struct memory_span *mapping)
{
    if (byte == '\n') {
        *mapping = (struct memory_span){scan->bounds[0], scan->bounds[1]};
        *scan = (struct maps_scan){0};
    } else if (byte == '-' || byte == ' ') {
        scan->field++;
    } else if (scan->field < LENGTH_OF(scan->bounds)) {
        uintptr_t digit = (uintptr_t)(byte <= '9' ? byte - '0' : byte - 'a' + 10);
        scan->bounds[scan->field] = scan->bounds[scan->field] << 4 | digit;
    }
    return byte == '\n';
}
