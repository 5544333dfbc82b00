#include "inside/record/threads/sites.h"

#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/base/macros.h"
#include "core/image/own_module.h"
#include "inside/record/modules.h"
#include "inside/record/recorder.h"
#include "inside/record/threads/java.h"
#include "inside/record/threads/known_records.h"
#include "inside/record/threads/managed.h"
#include "inside/record/threads/pool_name.h"
#include "inside/record/threads/unloading.h"

#include <grapnel/unwind.h>

/* Room for the frames of the tracker and of wrappers, which are cut off. */
enum {
    SPARE_FRAMES = 16,
    /* Enough to get out of the JVM. Generated code is slow to walk, and the Java stack says more. */
    FRAMES_IN_JVM = 6,
};

/* Offsets of records, or 0. */
struct managed_part {
    uint32_t stack, pool_name;
};

struct record_index *known_records;

enum grapnel_status sites_start(struct grapnel_error *error)
{
    known_records = recorder_allocate_per_process(sizeof *known_records);
    return known_records ? GRAPNEL_OK : FAIL_NO_MEMORY(error);
}

/* `addresses[0]` is the start routine, and the rest are return addresses. Leaves `module` alone if it holds that
 * address already, and empties it if none does. */
static bool enters_module(const uintptr_t *addresses, size_t index, struct own_module *module)
{
    uintptr_t address = addresses[index] - (index > 0);
    if (own_module_holds(module, address))
        return false;
    if (!own_module_find(address, module))
        *module = (struct own_module){0};
    return true;
}

static uint64_t site_hash(const uintptr_t *addresses, size_t count, struct managed_part managed)
{
    uint64_t modules = (uint64_t)managed.pool_name << 32 | managed.stack;
    struct own_module module = {0};
    for (size_t i = 0; i < count; i++)
        if (enters_module(addresses, i, &module) && module.map)
            modules = modules * 31 + module_identity(&module);
    return hash_bytes(addresses, count * sizeof *addresses, modules);
}

static NOINLINE uint32_t write_site(struct process_row *row, const uintptr_t *addresses, size_t count, bool truncated,
                                    struct managed_part managed)
{
    struct site_record *site = recorder_new_record(row, sizeof *site + count * sizeof *site->frames);
    if (!site)
        return 0;
    site->truncated = truncated;
    site->managed_stack = managed.stack;
    site->pool_name = managed.pool_name;
    struct own_module module = {0};
    uint32_t module_offset = 0;
    uint32_t written = 0;
    for (size_t i = 0; i < count; i++) {
        if (is_unloading_frame(addresses[i]))
            continue;
        if (enters_module(addresses, i, &module))
            module_offset = module.map ? module_record(row, known_records, &module) : 0;
        site->frames[written++] = (struct recorded_frame){addresses[i], module_offset};
    }
    site->depth = written - 1;
    return recorder_link_record(&row->sites, site);
}

static NOINLINE bool finds_new_runtime(const uintptr_t *addresses, size_t count)
{
    bool is_found = false;
    struct own_module module = {0};
    for (size_t i = 0; i < count; i++)
        if (enters_module(addresses, i, &module) && module.map)
            is_found |= managed_examine(&module);
    return is_found;
}

/* The offset of its record, or 0. */
static uint32_t find_site(struct process_row *row, const uintptr_t *addresses, size_t count, bool truncated,
                          struct managed_origin *origin)
{
    size_t kept = count;
    managed_origin_find(row, addresses, &kept, origin);
    struct managed_part managed = {origin->stack, pool_name_record(row, origin)};
    _Atomic uint32_t *place = record_index_place(known_records, site_hash(addresses, kept, managed));
    if (!place || *place)
        return place ? *place : 0;
    if (finds_new_runtime(addresses, kept) && !origin->stack)
        return find_site(row, addresses, count, truncated, origin);
    uint32_t offset = write_site(row, addresses, kept, truncated && kept == count, managed);
    if (offset)
        *place = offset;
    return offset;
}

/* 0 if it is not there: the first frame is always our own. */
static size_t find_frame(const uintptr_t *addresses, size_t count, uintptr_t return_address)
{
    for (size_t i = 1; i < count && i < SPARE_FRAMES; i++)
        if (addresses[i] == return_address)
            return i;
    return 0;
}

/* Not inlined, so that its buffer is off the stack again before libc needs any. */
NOINLINE struct site_record *site_of_creation(struct process_row *row, struct creation inner, struct creation outer,
                                              struct managed_origin *origin)
{
    uintptr_t addresses[SPARE_FRAMES + SITE_MAX_DEPTH];
    size_t capacity = java_is_starting(inner.routine) ? FRAMES_IN_JVM : LENGTH_OF(addresses);
    size_t count = grapnel_backtrace((void **)addresses, capacity);
    size_t first = outer.return_address ? find_frame(addresses, count, outer.return_address) : 0;
    uintptr_t routine = first ? outer.routine : inner.routine;
    if (!first)
        first = find_frame(addresses, count, inner.return_address);
    if (!first) {
        addresses[first = 1] = inner.return_address;
        count = 2;
    }
    bool truncated = count - first > SITE_MAX_DEPTH;
    count = LESSER(count - first, (size_t)SITE_MAX_DEPTH) + 1;
    addresses[--first] = routine;

    origin->stack = 0;
    origin->only_runtime_renames = false;
    origin->name[0] = '\0';
    uint32_t offset = find_site(row, addresses + first, count, truncated, origin);
    return offset ? recording_at(recorder.recording, offset) : NULL;
}
