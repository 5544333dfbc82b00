/* Functions that say when they are entered and left, as those built with -finstrument-functions do, inlined or not. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* One thread at a time. False if there is no room. */
bool said_add_function(uintptr_t address, uint32_t function);
