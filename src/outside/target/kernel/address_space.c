#include "outside/target/kernel/address_space.h"

#include "core/base/macros.h"

enum {
    PAGE_BITS = 12,
    BITS_PER_LEVEL = 9,
    LARGEST_PAGE_BITS = 30,
    ENTRY_PRESENT = 1 << 0,
    ENTRY_LARGE = 1 << 7,
    MAX_VIEW = 64 << 20,
};

#define ENTRY_ADDRESS UINT64_C(0x000ffffffffff000)
#define ENTRY_NO_EXECUTE (UINT64_C(1) << 63)

static const uint8_t *physical_view(struct address_space *space, uint64_t physical)
{
    uint64_t start = ROUND_DOWN(physical, KERNEL_PAGE);
    uint8_t *page = table_find(&space->pages, start);
    if (!page) {
        struct arena before = space->arena;
        page = arena_allocate(&space->arena, KERNEL_PAGE);
        if (page && !space->machine->read(space->machine, start, page, KERNEL_PAGE)) {
            arena_rewind(&space->arena, before);
            return NULL;
        }
        table_add(&space->pages, start, page);
    }
    return page ? page + (physical - start) : NULL;
}

static bool is_canonical(uint64_t address, unsigned bits)
{
    return address >> (bits - 1) == 0 || ~address >> (bits - 1) == 0;
}

struct translation address_space_translate(struct address_space *space, uint64_t address)
{
    unsigned bits = PAGE_BITS + BITS_PER_LEVEL * (space->root.has_five_levels ? 5 : 4);
    if (!is_canonical(address, bits))
        return (struct translation){.size = KERNEL_PAGE};
    bool is_executable = true;
    for (uint64_t table = space->root.address;;) {
        bits -= BITS_PER_LEVEL;
        uint64_t reach = UINT64_C(1) << bits;
        uint64_t index = (address >> bits) % (1 << BITS_PER_LEVEL);
        struct cursor slot = cursor_over(physical_view(space, table + 8 * index), 8, 0);
        uint64_t entry = cursor_unsigned(&slot, 8);
        uint64_t offset = address % reach;
        if (!(entry & ENTRY_PRESENT))
            return (struct translation){.size = reach - offset};
        is_executable &= !(entry & ENTRY_NO_EXECUTE);
        table = entry & ENTRY_ADDRESS;
        if (bits == PAGE_BITS || (bits <= LARGEST_PAGE_BITS && (entry & ENTRY_LARGE)))
            return (struct translation){true, is_executable, ROUND_DOWN(table, reach) + offset, reach - offset};
    }
}

bool address_space_read(struct address_space *space, uint64_t address, void *into, size_t size)
{
    for (size_t done = 0; done < size;) {
        struct translation translation = address_space_translate(space, address + done);
        size_t part = LESSER(translation.size, size - done);
        if (!translation.is_present ||
            !space->machine->read(space->machine, translation.physical, (char *)into + done, part))
            return false;
        done += part;
    }
    return true;
}

static const void *view(struct memory *memory, uint64_t address, size_t size)
{
    struct address_space *space = (struct address_space *)memory;
    if (size <= KERNEL_PAGE - address % KERNEL_PAGE) {
        struct translation translation = address_space_translate(space, address);
        return translation.is_present ? physical_view(space, translation.physical) : NULL;
    }
    void *copy = size <= MAX_VIEW ? arena_allocate(&space->arena, size) : NULL;
    return copy && address_space_read(space, address, copy, size) ? copy : NULL;
}

struct address_space address_space_of(struct machine *machine)
{
    return (struct address_space){.memory.view = view, .machine = machine};
}

void address_space_free(struct address_space *space)
{
    table_free(&space->pages, NULL);
    arena_free(&space->arena);
    *space = address_space_of(space->machine);
}
