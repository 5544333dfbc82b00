#include "outside/analysis/preload/definitions.h"

#include "core/base/hash.h"
#include "core/base/text.h"
#include "outside/analysis/preload/libc_names.h"

struct reader {
    struct binary *binary;
    struct library *library;
    const struct linked_file *linked;
    struct table by_offset; /* the first use that is defined there */
    local_reference_list references;
};

static struct definition *add_definition(struct reader *reader, struct override *override, const Elf64_Sym *symbol)
{
    struct use *use = binary_add_use(reader->binary, override);
    if (!use || !(use->definition = arena_allocate(&reader->binary->arena, sizeof *use->definition)))
        return NULL;
    use->definition->offset = symbol->st_value;
    use->definition->is_ifunc = ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;
    reader->binary->has_definitions = true;
    return table_find(&reader->by_offset, symbol->st_value) || table_add(&reader->by_offset, symbol->st_value, use)
               ? use->definition
               : NULL;
}

static bool add_variant(struct reader *reader, struct definition *definition, struct variant variant)
{
    struct arena *arena = &reader->binary->arena;
    struct variant *added = arena_allocate(arena, sizeof *added);
    if (!added || !(added->name = arena_string(arena, variant.name, SIZE_MAX)) ||
        (variant.version && !(added->version = arena_string(arena, variant.version, SIZE_MAX))))
        return false;
    added->leads_to_it = variant.leads_to_it;
    added->next = definition->variants;
    definition->variants = added;
    return true;
}

/* The default version's code, which is what the module itself calls, and what dlsym gives. */
static bool read_export(struct reader *reader, struct override *override)
{
    const struct dynamic *dynamic = &reader->linked->dynamic;
    uint32_t hash = dynamic_hash(override->name);
    struct dynamic_symbol found;
    if (!dynamic_find_export(dynamic, override->name, hash, NULL, &found) || !is_function_symbol(&found.entry))
        return true;
    struct definition *definition = add_definition(reader, override, &found.entry);
    if (!definition)
        return false;
    override->is_known |= override->versions || !reader->binary->is_libc;
    definition->is_exported = true;
    /* A library that has only the decorated name is not after the plain one: it may be built for an older libc. */
    if (reader->binary->is_libc && !text_after(override->name, "__"))
        definition->libc_family = libc_family_of(override->name);
    definition->is_protected = ELF64_ST_VISIBILITY(found.entry.st_other) == STV_PROTECTED;
    for (struct dynamic_symbol each = {0}; dynamic_next_export(dynamic, override->name, hash, &each);) {
        const char *version = dynamic_version(dynamic, each.index);
        if (each.entry.st_value != found.entry.st_value)
            continue;
        if (!definition->symbol)
            definition->symbol = override_serving(override, version);
        if (version && !add_variant(reader, definition, (struct variant){NULL, override->name, version, true}))
            return false;
    }
    return true;
}

/* These take other arguments than the function did. */
static bool read_clone(struct reader *reader, const char *name)
{
    if (!strchr(name, '.'))
        return true;
    const char *suffix = strstr(name, ".constprop.");
    suffix = suffix ? suffix : strstr(name, ".isra.");
    struct override *override =
        suffix ? table_find(&reader->library->by_name, hash_bytes(name, strcspn(name, "."), 0)) : NULL;
    if (!override || !override->versions || strstr(name, ".part."))
        return true;
    struct use *use = binary_add_use(reader->binary, override);
    return use && (use->clone = arena_string(&reader->binary->arena, name, SIZE_MAX));
}

static bool read_private(struct reader *reader, const struct symbol_walk *walk)
{
    struct override *override = library_find(reader->library, walk->name);
    if (!override || !override->versions)
        return read_clone(reader, walk->name);
    const struct use *use = binary_use(reader->binary, override);
    if (use && use->definition) {
        use->definition->is_ambiguous |= !use->definition->is_exported;
        return true;
    }
    struct definition *definition = add_definition(reader, override, &walk->symbol);
    if (!definition)
        return false;
    override->is_known = true;
    definition->symbol = override_serving(override, NULL);
    definition->is_static = walk->is_static;
    definition->is_global = ELF64_ST_BIND(walk->symbol.st_info) != STB_LOCAL;
    return true;
}

static bool calls(const struct reader *reader, uint64_t function, uint64_t target)
{
    VECTOR_FOR_EACH (reference, &reader->references)
        if (reference->function == function && reference->to == target)
            return true;
    return false;
}

static bool read_variant(struct reader *reader, const char *name, uint64_t offset)
{
    uint64_t family = reader->binary->is_libc ? libc_family_of(name) : 0;
    VECTOR_FOR_EACH (use, &reader->binary->uses) {
        struct definition *definition = (*use)->definition;
        if (!definition || !definition->is_exported ||
            (definition->offset != offset && (!family || family != definition->libc_family)))
            continue;
        bool leads_to_it = definition->offset == offset || calls(reader, offset, definition->offset);
        if (!add_variant(reader, definition, (struct variant){NULL, name, NULL, leads_to_it}))
            return false;
    }
    return true;
}

static bool read_variants(struct reader *reader)
{
    const struct dynamic *dynamic = &reader->linked->dynamic;
    uint32_t count = dynamic_symbol_count(dynamic);
    struct dynamic_symbol symbol;
    for (uint32_t i = 1; i < count && dynamic_symbol_at(dynamic, i, &symbol); i++) {
        const char *name = dynamic_string(dynamic, symbol.entry.st_name);
        if (is_function_symbol(&symbol.entry) &&
            (reader->binary->is_libc || table_find(&reader->by_offset, symbol.entry.st_value)) &&
            !library_exports(reader->library, name) && !read_variant(reader, name, symbol.entry.st_value))
            return false;
    }
    return true;
}

static void count_references(struct reader *reader)
{
    VECTOR_FOR_EACH (reference, &reader->references) {
        /* An overridden function runs only if the library goes on to it. */
        const struct use *source = table_find(&reader->by_offset, reference->function);
        const struct use *target = table_find(&reader->by_offset, reference->to);
        target->definition->is_called_directly |= reference->kind != REFERENCE_ADDRESS;
        if (source && source->override->versions && !reader->library->calls_originals)
            continue;
        if (target->definition->reference_count++ == 0)
            target->definition->first_reference = *reference;
    }
    VECTOR_FOR_EACH (use, &reader->binary->uses) {
        struct definition *alias = (*use)->definition;
        const struct use *first = alias ? table_find(&reader->by_offset, alias->offset) : NULL;
        if (first) {
            alias->is_called_directly = first->definition->is_called_directly;
            alias->reference_count = first->definition->reference_count;
            alias->first_reference = first->definition->first_reference;
        }
    }
}

static const char *name_of_data_at(const struct linked_file *linked, uint64_t offset)
{
    for (struct symbol_walk walk = {.linked = linked}; symbol_walk_next(&walk);)
        if (ELF64_ST_TYPE(walk.symbol.st_info) == STT_OBJECT && offset - walk.symbol.st_value < walk.symbol.st_size)
            return walk.name;
    return NULL;
}

/* Each name takes a pass over the symbols, and a report of hundreds is not read for these. */
static void name_holders(struct reader *reader)
{
    int left = 32;
    VECTOR_FOR_EACH (use, &reader->binary->uses) {
        struct definition *definition = (*use)->definition;
        const char *name = definition && definition->first_reference.is_in_data && left-- > 0
                               ? name_of_data_at(reader->linked, definition->first_reference.from)
                               : NULL;
        if (name)
            definition->holder = arena_string(&reader->binary->arena, name, SIZE_MAX);
    }
}

static bool read_all(struct reader *reader)
{
    VECTOR_FOR_EACH (override, &reader->library->overrides)
        if (!read_export(reader, *override))
            return false;
    for (struct symbol_walk walk = {.linked = reader->linked}; symbol_walk_next(&walk);)
        if (is_function_symbol(&walk.symbol) && !read_private(reader, &walk))
            return false;
    if (!reader->by_offset.count)
        return true;
    /* A program's definitions come first whoever calls them, so its many calls need not be counted. */
    bool wants_all = !linked_file_is_program(reader->linked);
    if (!local_references_find(reader->linked, &reader->by_offset, wants_all, &reader->references))
        return false;
    count_references(reader);
    name_holders(reader);
    return read_variants(reader);
}

bool definitions_read(struct binary *binary, struct library *library, const struct linked_file *linked)
{
    struct reader reader = {.binary = binary, .library = library, .linked = linked};
    bool is_whole = read_all(&reader);
    table_free(&reader.by_offset, NULL);
    free(reader.references.items);
    return is_whole;
}
