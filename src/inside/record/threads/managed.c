#include "inside/record/threads/managed.h"

#include "core/base/hash.h"
#include "core/base/system.h"
#include "inside/hook/lock.h"
#include "inside/record/modules.h"
#include "inside/record/threads/java.h"
#include "inside/record/threads/known_records.h"
#include "inside/record/threads/python.h"

static _Atomic bool is_stopped;

static void find_jvm(void *found)
{
    struct own_module module;
    for (const struct link_map *map = own_modules_first(); map; map = map->l_next)
        if (module_of_program(map, &module) && java_is_in(&module))
            *(struct own_module *)found = module;
}

void managed_start(void)
{
    is_stopped = false;
    if (system_has_never_had_threads())
        return;
    struct own_module jvm = {0};
    engine_locked(find_jvm, &jvm, true);
    if (jvm.map)
        java_hook(&jvm, true);
}

void managed_stop(void)
{
    is_stopped = true;
    java_unhook();
}

bool managed_examine(const struct own_module *module)
{
    uint64_t identity = module_identity(module);
    _Atomic uint32_t *examined =
        record_index_place(known_records, hash_bytes(&identity, sizeof identity, SEED_OF_EXAMINED_MODULE));
    if (!examined || *examined)
        return false;
    /* The JVM makes threads of its own before it runs any Java, so this is in time for the first Thread.start. */
    if (!is_stopped && java_is_in(module))
        java_hook(module, false);
    bool is_python = python_adopt(module);
    *examined = true;
    return is_python;
}

void managed_origin_find(struct process_row *row, const uintptr_t *addresses, size_t *count,
                         struct managed_origin *origin)
{
    if (!java_origin(addresses, count, origin))
        python_origin(row, addresses, count, origin);
}
