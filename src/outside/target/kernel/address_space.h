/* Virtual memory, read through a machine's page tables. Views stay valid until the space is freed. */
#pragma once

#include "core/base/memory.h"
#include "outside/support/arena.h"
#include "outside/support/table.h"
#include "outside/target/kernel/machine.h"

struct address_space {
    struct memory memory;
    struct machine *machine;
    struct page_root root; /* may be changed at any time */
    struct table pages;    /* by physical address */
    struct arena arena;
};

struct translation {
    bool is_present, is_executable;
    uint64_t physical;
    uint64_t size; /* from the address to the end of its page, or of the hole */
};

struct address_space address_space_of(struct machine *machine);
struct translation address_space_translate(struct address_space *space, uint64_t address);
/* Keeps no copy, unlike a view. */
bool address_space_read(struct address_space *space, uint64_t address, void *into, size_t size);
void address_space_free(struct address_space *space);

/* A number of 1 to 8 bytes. 0 if it cannot be read, which no list or table of the kernel's takes for an entry. */
static inline uint64_t number_at(struct memory *memory, uint64_t address, size_t size)
{
    struct cursor cursor = memory_cursor(memory, address, size);
    return cursor_unsigned(&cursor, size);
}

static inline uint64_t pointer_at(struct memory *memory, uint64_t address)
{
    return number_at(memory, address, sizeof(uint64_t));
}
