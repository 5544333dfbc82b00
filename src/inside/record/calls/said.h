/* Functions that say when they are entered and left, as those built with -finstrument-functions or `grapnel cc --time`
 * do, inlined or not. */
#pragma once

#include "core/layout/time_mark.h"

#include <stdbool.h>

/* One thread at a time. False if there is no room. */
bool said_add_function(uintptr_t address, uint32_t function);

void said_switch_on(struct time_mark *mark, uint32_t function);
