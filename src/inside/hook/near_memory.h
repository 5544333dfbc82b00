/* Maps memory within reach of code that is to jump to it. Needs no lock. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Its first page holds an address between `low` and `high`, inclusive. NULL if that range has no room. */
void *near_memory_map(uintptr_t low, uintptr_t high, size_t size, int protection);
