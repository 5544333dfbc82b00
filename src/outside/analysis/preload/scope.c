#include "outside/analysis/preload/scope.h"

#include "core/base/hash.h"
#include "core/base/text.h"
#include "outside/analysis/preload/libc_names.h"

struct load *load_tree_find(const struct load_tree *tree, uint32_t number)
{
    return number && number <= tree->loads.count ? tree->loads.items[number - 1] : NULL;
}

struct load *load_tree_add(struct load_tree *tree, struct load *last, struct binary *binary, uint32_t flags)
{
    /* A plugin may be loaded and unloaded without end. */
    for (const struct load *load = last; load; load = load->previous)
        if (load->binary == binary && load->flags == flags)
            return last;
    const uint64_t identity[] = {(uintptr_t)last, (uintptr_t)binary, flags};
    uint64_t key = hash_bytes(identity, sizeof identity, 0);
    struct load *load = table_find(&tree->by_identity, key);
    if (load)
        return load;
    load = arena_allocate(&tree->arena, sizeof *load);
    if (!load || !VECTOR_ADD(&tree->loads, load))
        return NULL;
    *load = (struct load){last, binary, flags, (uint32_t)tree->loads.count, false};
    if (last)
        last->is_followed = true;
    return table_add(&tree->by_identity, key, load);
}

void load_tree_free(struct load_tree *tree)
{
    free(tree->loads.items);
    table_free(&tree->by_identity, NULL);
    arena_free(&tree->arena);
}

bool scope_of(const struct load *last, scope_list *scope)
{
    *scope = (scope_list){0};
    for (const struct load *load = last; load; load = load->previous)
        if (!VECTOR_ADD(scope, NULL))
            return false;
    size_t index = scope->count;
    for (const struct load *load = last; load; load = load->previous)
        scope->items[--index] = load;
    return true;
}

struct definition *load_export(const struct load *load, const struct override *override)
{
    const struct use *use = binary_use(load->binary, override);
    return use && use->definition && use->definition->is_exported ? use->definition : NULL;
}

const struct load *scope_definer(const scope_list *scope, const struct override *override, bool is_before_library)
{
    VECTOR_FOR_EACH (load, scope) {
        if (is_before_library && ((*load)->flags & LOAD_OF_LIBRARY))
            break;
        if (!((*load)->flags & LOAD_IN_OTHER_NAMESPACE) && load_export(*load, override))
            return *load;
    }
    return NULL;
}

static bool answers_to(const struct load *load, const char *name)
{
    const struct binary *binary = load->binary;
    return !(load->flags & LOAD_IN_OTHER_NAMESPACE) &&
           ((binary->soname && strcmp(binary->soname, name) == 0) ||
            strcmp(text_file_name(binary->module->path), text_file_name(name)) == 0);
}

static void add_dependency(const scope_list *scope, const char *name, scope_list *group)
{
    VECTOR_FOR_EACH (member, group)
        if (answers_to(*member, name))
            return;
    VECTOR_FOR_EACH (load, scope)
        if (answers_to(*load, name) && VECTOR_ADD(group, *load))
            return;
}

const struct load *scope_group_definer(const scope_list *scope, size_t member, const struct override *override)
{
    while (member && !(scope->items[member]->flags & LOAD_BEGINS_GROUP))
        member--;
    scope_list group = {0};
    const struct load *definer = NULL;
    (void)VECTOR_ADD(&group, scope->items[member]);
    for (size_t i = 0; i < group.count && !definer && !(group.items[i]->flags & LOAD_OF_LIBRARY); i++) {
        const struct load *load = group.items[i];
        definer = load_export(load, override) ? load : NULL;
        VECTOR_FOR_EACH (name, &load->binary->needed)
            add_dependency(scope, *name, &group);
    }
    free(group.items);
    return definer;
}

static bool is_imported(const scope_list *scope, const struct override *override)
{
    VECTOR_FOR_EACH (load, scope) {
        const struct use *use = binary_use((*load)->binary, override);
        if (use && use->is_imported)
            return true;
    }
    return false;
}

bool scope_needs_imports(const struct load *load, const struct use *use)
{
    return use->definition->is_exported && (load->flags & LOAD_OF_EXECUTABLE) && use->override->is_called_by_library;
}

/* A preload library exports its helpers too, and a program may well have a `read_config` or a static `poll` of its
 * own. */
bool scope_is_namesake(const scope_list *scope, const struct load *load, const struct use *use)
{
    const struct definition *definition = use->definition;
    const struct override *override = use->override;
    if (definition && definition->is_exported)
        return scope_needs_imports(load, use) && !is_imported(scope, override);
    if (scope_definer(scope, override, false))
        return !definition || definition->is_static || (load->flags & LOAD_OF_LIBC);
    return override->is_called_by_library;
}

const char *scope_why_unforced(const scope_list *scope, const struct load *load, const struct use *use)
{
    const struct definition *definition = use->definition;
    if (load->flags & LOAD_IN_OTHER_NAMESPACE)
        return "the library would call the first namespace's functions, with another's data";
    if (!definition->symbol)
        return "the override is of another version, which may take other arguments";
    if (load->flags & LOAD_OF_LIBC) {
        if (definition->is_ifunc)
            return "its code is in the vDSO, or is shared with other functions";
        if (!definition->is_exported || libc_must_stay_unpatched(use->override->name))
            return "libc cannot run safely with that function redirected";
    }
    if (definition->is_ambiguous)
        return "several functions there have that name";
    if (scope_is_namesake(scope, load, use))
        return "it seems to be another function of the same name";
    if (!definition->is_exported && scope_definer(scope, use->override, false))
        return "the library would go on to another module's function of that name";
    return NULL;
}
