/* What each CPU's call_entry.S gives, and what it needs. */
#pragma once

#include "core/base/macros.h"
#include "core/layout/call_rings.h"

/* Handlers for call stubs, and where return stubs lead. */
extern const char call_entry[], call_entry_of_vfork[], call_entry_of_swapcontext[], call_said[], call_exit[];

/* Signal-safe. */
void call_record(uint64_t word);

extern char return_pool[];
extern _Atomic uint32_t return_index[];

/* These run between a call and its function, so they use no vector wider than 128 bits and leave errno alone. */

/* False if the event is to be dropped. */
bool call_writer_make_room(uint64_t word);
/* The event went into the newest hole, and is to be written again. */
void call_writer_leave_hole(void);
/* 0 if the call must keep its return address. */
uintptr_t return_stub_for(uintptr_t return_address);

typedef void instrument_hook(void *function, void *call_site);
void calls_note_said(void *function, void *call_site, instrument_hook *way_on, unsigned kind, uintptr_t sp);
