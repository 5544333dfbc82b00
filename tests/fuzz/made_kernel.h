/* A tiny kernel in a machine's memory, with one of everything that grapnel reads, for the fuzzers to damage. */
#pragma once

#include "outside/target/kernel/machine.h"

#define MADE_TEXT (KERNEL_MAP_START + (18 << 20))

enum {
    MADE_KALLSYMS_SIZE = 2048,
    MADE_SYMBOL_COUNT = 15,
};

/* `is_recent` picks the layouts of Linux 6.4 and later. */
void made_kallsyms(uint8_t table[MADE_KALLSYMS_SIZE], bool is_recent);
/* For kernel_open. It has a CPU, a sleeping task and a module, and the changes are made to its memory. */
struct machine *made_machine(bool is_recent, const uint8_t *changes, size_t size);

/* Each change is a place in two bytes, and a byte to put there. */
static inline void make_changes(void *bytes, size_t size, const uint8_t *changes, size_t changes_size)
{
    for (size_t i = 0; i + 3 <= changes_size; i += 3)
        ((uint8_t *)bytes)[(size_t)(changes[i] << 8 | changes[i + 1]) % size] = changes[i + 2];
}
