#include "outside/analysis/preload/binary.h"

#include "core/arch/host.h"
#include "core/base/hash.h"
#include "core/base/macros.h"
#include "outside/analysis/preload/definitions.h"
#include "outside/support/mapping_guard.h"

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
    uint64_t key = hash_string(name, 0);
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

static bool read_file(struct binary *binary, struct library *library, unsigned parts)
{
    CLEANUP(linked_file_close) struct linked_file linked;
    binary->is_read = linked_file_open_module(&linked, binary->module, parts & PART_DEFINITIONS);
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

/* What the program told of its calls stays. */
static void forget(struct binary *binary, unsigned parts)
{
    VECTOR_FOR_EACH (each, &binary->uses) {
        struct use *use = *each;
        if (parts & PART_IMPORTS) {
            use->is_imported = false;
            use->symbol = 0;
            use->unserved_version = NULL;
        }
        if (parts & PART_DEFINITIONS) {
            use->definition = NULL;
            use->clone = NULL;
        }
    }
    if (parts & PART_DEFINITIONS)
        binary->has_definitions = binary->is_symbolic = false;
    if (parts & PART_IMPORTS) {
        table_free(&binary->imports, NULL);
        binary->imports = (struct table){0};
        binary->needed.count = 0;
        binary->soname = NULL;
    }
}

static bool is_unchanged(const struct binary *binary)
{
    return !binary->stamp || file_stamp_of(binary->module->fd) == binary->stamp;
}

/* The program may be running, and the file be written to at any moment. */
bool binary_read(struct binary *binary, struct library *library, unsigned parts)
{
    parts &= binary->unread;
    struct mapping_guard guard;
    mapping_guard_begin(&guard);
    binary->is_read = is_unchanged(binary);
    bool is_whole = !binary->is_read || read_file(binary, library, parts);
    binary->is_read &= mapping_guard_end(&guard) && is_unchanged(binary);
    if (!binary->is_read)
        forget(binary, parts);
    binary->unread &= binary->is_read ? ~parts : 0;
    return is_whole;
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
