/* The kernel's loadable modules, each with its own symbols and ORC tables in memory. */
#include "core/base/error.h"
#include "core/base/macros.h"
#include "outside/target/kernel/state.h"

enum {
    MAX_MODULES = 1 << 14,
    MAX_MODULE_SYMBOLS = 1 << 20,
};

/* What a target_module owns. A module has two of those while its init function runs. */
struct loaded_module {
    uint64_t structure;
    struct module *file;
};

static bool add_module(struct kernel *kernel, uint64_t structure)
{
    static const enum member parts[][2] = {{MODULE_CODE, MODULE_CODE_SIZE}, {MODULE_INIT_CODE, MODULE_INIT_CODE_SIZE}};
    struct target *target = &kernel->target;
    struct loaded_module *own = arena_allocate(&target->moment, sizeof *own);
    if (!own)
        return false;
    own->structure = structure;
    struct target_module module = {.bias = kernel_member(kernel, structure, MODULE_CODE),
                                   .path = kernel_member_text(kernel, structure, MODULE_NAME, &target->arena),
                                   .own = own};
    for (size_t i = 0; i < LENGTH_OF(parts) && module.path; i++) {
        module.start = kernel_member(kernel, structure, parts[i][0]);
        module.end = module.start + kernel_member(kernel, structure, parts[i][1]);
        if (module.start >= KERNEL_MAP_START && module.end > module.start && !VECTOR_ADD(&target->modules, module))
            return false;
    }
    return true;
}

enum grapnel_status kernel_list_modules(struct kernel *kernel, struct grapnel_error *error)
{
    uint64_t head = kernel_address_of(kernel, "modules");
    if (!head && kernel_address_of(kernel, "find_module"))
        target_warn(&kernel->target, "loadable modules are not listed: this kernel's kallsyms has no variables\n"
                                     "give --vmlinux");
    if (!head || pointer_at(&kernel->space.memory, head) == head)
        return GRAPNEL_OK;
    struct grapnel_error reason;
    if (kernel_require_members(kernel, MODULE_LINK, SYMBOL_TABLE_TYPES, &reason) != GRAPNEL_OK) {
        target_warn(&kernel->target, "loadable modules are not listed: %s", reason.message);
        return GRAPNEL_OK;
    }
    struct kernel_list list = {"modules", MODULE_LINK, head, head};
    struct table seen = {0};
    bool has_room = true;
    for (uint64_t module; has_room && seen.count < MAX_MODULES && (module = kernel_list_next(kernel, &list, &seen));)
        has_room = add_module(kernel, module);
    table_free(&seen, NULL);
    target_sort_modules(&kernel->target);
    return has_room ? GRAPNEL_OK : FAIL_NO_MEMORY(error);
}

/* Gives its length. */
static size_t read_name(struct memory *memory, uint64_t address, char *name)
{
    size_t length = 0;
    while (length < MAX_KERNEL_SYMBOL && (name[length] = (char)number_at(memory, address + length, 1)))
        length++;
    return length;
}

/* False if some cannot be read. */
static bool read_symbols(struct kernel *kernel, uint64_t structure, struct symbol_list *list)
{
    struct memory *memory = &kernel->space.memory;
    uint64_t table = kernel_member(kernel, structure, MODULE_SYMBOL_TABLE);
    uint64_t entries = kernel_member(kernel, table, SYMBOL_TABLE_ENTRIES);
    uint64_t names = kernel_member(kernel, table, SYMBOL_TABLE_NAMES);
    uint64_t types = kernel_member(kernel, table, SYMBOL_TABLE_TYPES);
    uint64_t count = kernel_member(kernel, table, SYMBOL_TABLE_COUNT);
    if (!count || count > MAX_MODULE_SYMBOLS)
        return false;
    for (uint64_t i = 0; i < count; i++) {
        Elf64_Sym entry;
        if (!memory_read(memory, entries + i * sizeof entry, &entry, sizeof entry))
            return false;
        char name[MAX_KERNEL_SYMBOL];
        size_t length = entry.st_shndx == SHN_UNDEF ? 0 : read_name(memory, names + entry.st_name, name);
        struct listed_symbol symbol = {
            .address = entry.st_value, .size = (uint32_t)entry.st_size, .type = (char)number_at(memory, types + i, 1)};
        if (length && !symbol_list_add(list, symbol, name, length))
            return false;
    }
    return true;
}

enum grapnel_status kernel_open_module(struct target *target, struct target_module *module, struct grapnel_error *error)
{
    struct kernel *kernel = (struct kernel *)target;
    struct loaded_module *own = module->own;
    if ((module->module = own->file))
        return GRAPNEL_OK;
    CLEANUP(symbol_list_free) struct symbol_list list = {0};
    if (!read_symbols(kernel, own->structure, &list))
        target_warn(target, "the symbols of the module %s cannot all be read", module->path);
    TRY(kernel_name_from_list(kernel, &list, module, error));
    own->file = module->module;
    return GRAPNEL_OK;
}

struct orc_table kernel_orc_at(struct kernel *kernel, uint64_t address)
{
    const struct target_module *module = target_module_at(&kernel->target, address);
    if (!module)
        return (struct orc_table){0};
    const struct loaded_module *own = module->own;
    if (!own)
        return kernel->orc;
    return (struct orc_table){kernel_member(kernel, own->structure, MODULE_ORC_ADDRESSES),
                              kernel_member(kernel, own->structure, MODULE_ORC_ENTRIES),
                              kernel_member(kernel, own->structure, MODULE_ORC_COUNT)};
}
