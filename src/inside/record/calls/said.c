#include "inside/record/calls/said.h"

#include "core/base/system.h"
#include "inside/record/calls/call_entry.h"

enum {
    CAPACITY = 1 << 20,
    MAX_PROBES = 64
};

static struct entry {
    _Atomic uintptr_t address;
    _Atomic uint32_t function;
} * entries;

/* Its own, or else an empty one. NULL if there is neither. Neighbours in the code are neighbours here. */
static struct entry *entry_for(uintptr_t address)
{
    for (size_t i = 0; entries && i < MAX_PROBES; i++) {
        struct entry *entry = &entries[(address / 16 + i) % CAPACITY];
        if (!entry->address || entry->address == address)
            return entry;
    }
    return NULL;
}

bool said_add_function(uintptr_t address, uint32_t function)
{
    entries = entries ? entries : system_allocate(CAPACITY * sizeof *entries);
    struct entry *entry = entry_for(address);
    if (entry) {
        entry->function = function;
        entry->address = address;
    }
    return entry;
}

uintptr_t said_memory(size_t *size)
{
    *size = entries ? CAPACITY * sizeof *entries : 0;
    return (uintptr_t)entries;
}

void calls_note_said(void *function, void *call_site, instrument_hook *way_on, unsigned kind, uintptr_t sp)
{
    const struct entry *entry = entry_for((uintptr_t)function);
    if (entry && entry->address == (uintptr_t)function)
        call_record(call_word(kind, entry->function, sp));
    way_on(function, call_site);
}

static void on_mark(const struct time_mark *mark, unsigned is_exit)
{
    call_record(call_word(is_exit ? CALL_SAID_EXIT : CALL_SAID_ENTER, mark->number, (uintptr_t)__builtin_dwarf_cfa()));
}

void said_switch_on(struct time_mark *mark, uint32_t function)
{
    mark->number = function;
    mark->hook = on_mark;
}
