/* Functions that say when they are entered and left, as those built with -finstrument-functions or `grapnel cc --time`
 * do, inlined or not. */
#pragma once

#include "core/layout/time_mark.h"

#include <stdbool.h>
#include <stddef.h>

/* One thread at a time. False if there is no room. */
bool said_add_function(uintptr_t address, uint32_t function);

/* Where their table is. Both are 0 until there is one. */
uintptr_t said_memory(size_t *size);

void said_switch_on(struct time_mark *mark, uint32_t function);
