#include "outside/analysis/thread_locals.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "outside/analysis/load_order.h"
#include "outside/target/registers.h"

/* How glibc describes a field of one of its structures. */
struct field {
    uint32_t bits, count, offset;
};

static bool take_address(const struct grapnel_symbol *symbol, void *address)
{
    *(uint64_t *)address = symbol->address;
    return false;
}

static bool find_field(struct target *target, const char *name, struct field *field)
{
    uint64_t address = 0;
    VECTOR_FOR_EACH (module, &target->modules)
        if (!address && target_module_file(target, module, NULL) == GRAPNEL_OK &&
            !strcmp(module->module->short_name, "libc"))
            target_search(target, module, name, 0, take_address, &address, NULL);
    return address && memory_read(&target->memory, address, field, sizeof *field);
}

/* How far from the thread pointer the loader put the module's block. Not positive if each thread allocates its own. */
static bool find_distance(struct target *target, const struct target_module *module, int64_t *distance)
{
    CLEANUP(load_order_free) struct load_order order;
    if (load_order_read(target, &order, NULL) != GRAPNEL_OK)
        return false;
    struct field field;
    for (struct link_entry link = order.links; link_map_next(target, &link);)
        if (target_module_at(target, link.dynamic) == module)
            return find_field(target, "_thread_db_link_map_l_tls_offset", &field) &&
                   memory_read(&target->memory, link.address + field.offset, distance, sizeof *distance);
    return false;
}

enum grapnel_status thread_locals_find(struct target *target, struct target_thread *thread,
                                       const struct target_module *module, const char *name, uint64_t *block,
                                       struct grapnel_error *error)
{
    uint64_t pointer = 0;
    int64_t distance = 0;
    const char *problem = NULL;
    if (!thread)
        problem = "this target has no threads";
    else if (target_read_registers(target, thread, NULL) != GRAPNEL_OK ||
             !registers_named(target->cpu, thread, register_thread_pointer_name(target->cpu), &pointer) || !pointer)
        problem = "the register that points to the thread's storage is not known";
    else if (!find_distance(target, module, &distance))
        problem = "the process has no shared glibc to say where it is";
    else if (distance <= 0)
        problem = "its library was loaded late, so each thread allocates its copy";
    *block = target->cpu->elf_machine == EM_X86_64 ? pointer - (uint64_t)distance : pointer + (uint64_t)distance;
    return problem ? FAIL(error, GRAPNEL_UNSUPPORTED, "'", name, "' is thread-local, and ", problem, "\n",
                          "give the address of a thread's copy")
                   : GRAPNEL_OK;
}
