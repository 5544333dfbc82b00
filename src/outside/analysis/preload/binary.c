#include "outside/analysis/preload/binary.h"

#include "core/arch/host.h"
#include "core/base/macros.h"
#include "outside/analysis/preload/definitions.h"

/* Demangling every export of a large C++ library would hold the program up, for a mere hint. */
enum {
    MAX_DEMANGLED_EXPORTS = 5000
};

struct use *binary_use(const struct binary *binary, const struct override *override)
{
    return table_find(&binary->uses_by_override, (uintptr_t) override);
}

struct use *binary_add_use(struct binary *binary, struct override *override)
{
    struct use *use = binary_use(binary, override);
    if (use)
        return use;
    use = arena_allocate(&binary->arena, sizeof *use);
    if (!use || !VECTOR_ADD(&binary->uses, use))
        return NULL;
    use->override = override;
    return table_add(&binary->uses_by_override, (uintptr_t) override, use);
}

static void note_lookalike(struct library *library, struct arena *scratch, const char *name)
{
    struct override *override = library_find_alike(library, scratch, name);
    for (; override && !library_exports(library, name); override = override->next_of_function)
        if (!override->lookalike)
            override->lookalike = arena_string(&library->arena, name, SIZE_MAX);
}

static bool read_import(struct binary *binary, struct library *library, const struct dynamic *dynamic,
                        struct dynamic_import *import)
{
    const char *name = dynamic_import_name(dynamic, import);
    uint64_t key = name_key(name);
    if (!table_find(&binary->imports, key) && !table_add(&binary->imports, key, binary))
        return false;
    note_lookalike(library, &binary->arena, name);
    struct override *override = table_find(&library->by_name, key);
    if (!override)
        return true;
    struct use *use = binary_add_use(binary, override);
    const char *version = dynamic_version(dynamic, import->symbol.index);
    bool is_served = !override->versions || override_serving(override, version);
    if (!use || (!is_served && !(use->unserved_version = arena_string(&binary->arena, version, SIZE_MAX))))
        return false;
    use->is_imported |= is_served;
    use->symbol = override_serving(override, version);
    override->is_known = true;
    return true;
}

/* C++'s tables name each symbol many times. */
static bool read_imports(struct binary *binary, struct library *library, struct dynamic dynamic)
{
    size_t most = dynamic.symbols.left / sizeof(Elf64_Sym);
    bool *is_seen = calloc(most + 1, sizeof *is_seen);
    bool is_whole = is_seen;
    for (struct dynamic_import import; is_whole && dynamic_next_import(&dynamic, &HOST_CPU, &import);) {
        if (import.symbol.index < most && !is_seen[import.symbol.index]) {
            is_seen[import.symbol.index] = true;
            is_whole = read_import(binary, library, &dynamic, &import);
        }
    }
    free(is_seen);
    return is_whole;
}

static void look_through_exports(struct binary *binary, struct library *library, const struct dynamic *dynamic)
{
    uint32_t count = dynamic_symbol_count(dynamic);
    struct dynamic_symbol symbol;
    if (count < MAX_DEMANGLED_EXPORTS) {
        for (uint32_t i = 1; i < count && dynamic_symbol_at(dynamic, i, &symbol); i++)
            if (is_function_symbol(&symbol.entry))
                note_lookalike(library, &binary->arena, dynamic_string(dynamic, symbol.entry.st_name));
        return;
    }
    VECTOR_FOR_EACH (override, &library->overrides) {
        const char *name = (*override)->function;
        for (symbol.index = 0; dynamic_next_export(dynamic, name, dynamic_hash(name), &symbol);)
            if (is_function_symbol(&symbol.entry))
                note_lookalike(library, &binary->arena, name);
    }
}

static bool read_dependencies(struct binary *binary, const struct dynamic *dynamic)
{
    uint64_t offset = 0;
    struct cursor section = dynamic->section;
    if (dynamic_next_entry(&section, DT_SONAME, &offset) &&
        !(binary->soname = arena_string(&binary->arena, dynamic_string(dynamic, offset), SIZE_MAX)))
        return false;
    for (section = dynamic->section; dynamic_next_entry(&section, DT_NEEDED, &offset);) {
        const char *name = arena_string(&binary->arena, dynamic_string(dynamic, offset), SIZE_MAX);
        if (!name || !VECTOR_ADD(&binary->needed, name))
            return false;
    }
    return true;
}

bool binary_read(struct binary *binary, struct library *library, unsigned parts)
{
    parts &= binary->unread;
    CLEANUP(linked_file_close) struct linked_file linked;
    binary->is_read = linked_file_open_module(&linked, binary->module, parts & PART_DEFINITIONS);
    binary->unread &= binary->is_read ? ~parts : 0;
    if (!binary->is_read)
        return true;
    if (parts & PART_IMPORTS) {
        if (!read_dependencies(binary, &linked.dynamic) || !read_imports(binary, library, linked.dynamic))
            return false;
        look_through_exports(binary, library, &linked.dynamic);
    }
    if (!(parts & PART_DEFINITIONS))
        return true;
    binary->debug_origin = linked.origin;
    binary->has_dwarf = elf_file_has_dwarf(linked.debug.elf ? &linked.debug : &linked.file);
    binary->is_symbolic =
        linked_file_has_flag(&linked, DT_SYMBOLIC, 0) || linked_file_has_flag(&linked, DT_FLAGS, DF_SYMBOLIC);
    return definitions_read(binary, library, &linked);
}

void binary_free(void *binary)
{
    struct binary *freed = binary;
    free(freed->needed.items);
    free(freed->uses.items);
    table_free(&freed->imports, NULL);
    table_free(&freed->uses_by_override, NULL);
    arena_free(&freed->arena);
    free(freed);
}
