#include "outside/analysis/preload/library.h"

#include "core/arch/host.h"
#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/base/text.h"
#include "outside/analysis/preload/local_references.h"
#include "outside/symbols/demangle.h"

/* What the linker adds, and C++'s inline functions and templates, which every module has its own copies of. */
static bool is_incidental(const Elf64_Sym *symbol, const char *name)
{
    return !name[0] || !strcmp(name, "_init") || !strcmp(name, "_fini") ||
           (ELF64_ST_BIND(symbol->st_info) == STB_WEAK && text_after(name, "_Z"));
}

static struct override *add_override(struct library *library, const char *name, uint64_t offset)
{
    struct override *override = arena_allocate(&library->arena, sizeof *override);
    if (!override || !(override->name = arena_string(&library->arena, name, SIZE_MAX)) ||
        !(override->function = demangle_function(&library->arena, name)) || !VECTOR_ADD(&library->overrides, override))
        return NULL;
    override->offset = offset;
    return table_add(&library->by_name, hash_string(name, 0), override);
}

/* Names that demangle alike begin alike: with the same identifier, or else with the same kind of thing. */
static uint64_t beginning_of(const char *name)
{
    const char *at = text_after(name, "_Z");
    size_t length = 0;
    if (at) {
        at += *at == 'N';
        while (*at == 'r' || *at == 'V' || *at == 'K' || *at == 'R' || *at == 'O' || *at == 'L')
            at++;
        for (; *at >= '0' && *at <= '9'; at++)
            length = length * 10 + (size_t)(*at - '0');
        if (!length)
            return *at >= 'a' ? 'a' : (uint8_t)*at;
    }
    return at ? hash_bytes(at, strnlen(at, length), 0) : hash_bytes(name, strcspn(name, ".@"), 0);
}

struct override *library_find_alike(const struct library *library, struct arena *scratch, const char *name)
{
    if (!text_after(name, "_Z"))
        return table_find(&library->by_function, hash_string(name, 0));
    if (!table_find(&library->beginnings, beginning_of(name)))
        return NULL;
    struct arena before = *scratch;
    const char *function = demangle_function(scratch, name);
    struct override *override = function ? table_find(&library->by_function, hash_string(function, 0)) : NULL;
    arena_rewind(scratch, before);
    return override;
}

static bool index_by_function(struct library *library, struct override *override)
{
    uint64_t beginning = beginning_of(override->name);
    if (!table_find(&library->beginnings, beginning) && !table_add(&library->beginnings, beginning, library))
        return false;
    struct override *first = table_find(&library->by_function, hash_string(override->function, 0));
    if (!first)
        return table_add(&library->by_function, hash_string(override->function, 0), override);
    override->next_of_function = first->next_of_function;
    first->next_of_function = override;
    return true;
}

static bool add_export(struct library *library, const struct dynamic *dynamic, const struct dynamic_symbol *symbol)
{
    const char *name = dynamic_string(dynamic, symbol->entry.st_name);
    if (!is_function_symbol(&symbol->entry) || is_incidental(&symbol->entry, name))
        return true;
    struct override *override = library_find(library, name);
    if (!override &&
        !((override = add_override(library, name, symbol->entry.st_value)) && index_by_function(library, override)))
        return false;
    const char *version = dynamic_version(dynamic, symbol->index);
    struct override_version *added = arena_allocate(&library->arena, sizeof *added);
    if (!added || (version && !(added->version = arena_string(&library->arena, version, SIZE_MAX))))
        return false;
    added->symbol = symbol->index;
    added->next = override->versions;
    override->versions = added;
    return table_add(&library->by_symbol, symbol->index, override);
}

static bool add_functions(struct library *library, const struct linked_file *linked)
{
    struct dynamic_symbol symbol;
    uint32_t count = dynamic_symbol_count(&linked->dynamic);
    for (uint32_t i = 1; i < count && dynamic_symbol_at(&linked->dynamic, i, &symbol); i++)
        if (!add_export(library, &linked->dynamic, &symbol))
            return false;
    for (struct symbol_walk walk = {.linked = linked}; symbol_walk_next(&walk);)
        if (is_function_symbol(&walk.symbol) && ELF64_ST_BIND(walk.symbol.st_info) == STB_LOCAL &&
            !is_incidental(&walk.symbol, walk.name) && !library_find(library, walk.name) &&
            !add_override(library, walk.name, walk.symbol.st_value))
            return false;
    return true;
}

bool library_note_own_calls(struct library *library, const struct linked_file *linked)
{
    struct dynamic dynamic = linked->dynamic;
    for (struct dynamic_import import; dynamic_next_import(&dynamic, &HOST_CPU, &import);) {
        const char *name = dynamic_import_name(&dynamic, &import);
        struct override *override = library_find(library, name);
        library->calls_originals |= !strcmp(name, "dlsym") || !strcmp(name, "dlvsym");
        if (override)
            override->is_called_by_library = true;
    }
    struct table by_offset = {0};
    struct table called = {0};
    local_reference_list references = {0};
    bool is_whole = true;
    VECTOR_FOR_EACH (override, &library->overrides)
        is_whole &= table_find(&by_offset, (*override)->offset) || table_add(&by_offset, (*override)->offset, library);
    is_whole &= local_references_find(linked, &by_offset, false, &references);
    VECTOR_FOR_EACH (reference, &references)
        is_whole &= table_find(&called, reference->to) || table_add(&called, reference->to, library);
    VECTOR_FOR_EACH (override, &library->overrides)
        (*override)->is_called_by_library |= table_find(&called, (*override)->offset) != NULL;
    free(references.items);
    table_free(&by_offset, NULL);
    table_free(&called, NULL);
    return is_whole;
}

enum grapnel_status library_read(struct library *library, const struct linked_file *linked, struct grapnel_error *error)
{
    library->build_id = linked->file.build_id;
    return add_functions(library, linked) ? GRAPNEL_OK : FAIL_NO_MEMORY(error);
}

void library_free(struct library *library)
{
    free(library->overrides.items);
    table_free(&library->by_name, NULL);
    table_free(&library->by_function, NULL);
    table_free(&library->by_symbol, NULL);
    table_free(&library->beginnings, NULL);
    arena_free(&library->arena);
}

uint32_t override_serving(const struct override *override, const char *version)
{
    uint32_t symbol = 0;
    for (const struct override_version *each = override->versions; each; each = each->next) {
        if (version && each->version && strcmp(version, each->version) == 0)
            return each->symbol;
        if (!version || !each->version)
            symbol = each->symbol;
    }
    return symbol;
}
