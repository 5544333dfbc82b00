#include "outside/analysis/trace/clones.h"

#include "core/base/hash.h"
#include "core/base/text.h"

#include <ctype.h>

struct family {
    const struct function_symbol *last;
    bool has_original;
    uint32_t number;
};

static bool is_clone(const char *name)
{
    return strstr(name, ".constprop.") || strstr(name, ".isra.");
}

/* Link-time optimisation numbers the static functions that share a name. */
static size_t stem_length(const char *name)
{
    size_t length = strcspn(name, ".");
    const char *number = text_after(name + length, ".lto_priv.");
    return number ? (size_t)(number - name) + strcspn(number, ".") : length;
}

/* Each source file has its own clones of an inline function, but C++ marks the names that are private. */
static bool is_shared_by_sources(const char *name)
{
    for (const char *at = name; (at = strchr(at, 'L')); at++)
        if (isdigit((unsigned char)at[1]))
            return false;
    return text_after(name, "_Z") && !strstr(name, "_GLOBAL__N");
}

/* A global function's symbol names no source file, but its clones are beside it. */
static bool are_of_one_source(const struct function_symbol *first, const struct function_symbol *last)
{
    int source = first->source ? first->source : last->source;
    for (const struct function_symbol *symbol = first; symbol <= last; symbol++)
        if (symbol->source && symbol->source != source)
            return false;
    return true;
}

static bool may_join(const struct family *family, const struct function_symbol *symbol)
{
    return family && (is_clone(symbol->name) || !family->has_original);
}

/* A table has no way to replace a value, so each holds a place for one. */
static struct family **place_of(struct clones *clones, uint64_t key)
{
    struct family **place = table_find(&clones->by_name, key);
    if (!place && (place = table_add(&clones->by_name, key, arena_allocate(&clones->arena, sizeof(void *)))))
        *place = NULL;
    return place;
}

uint32_t *clones_number_of(struct clones *clones, const struct function_symbol *symbol)
{
    const char *name = symbol->name;
    uint64_t key = hash_bytes(name, stem_length(name), strstr(name, ".part.") != NULL);
    int source = symbol->source && !is_shared_by_sources(name) ? symbol->source : 0;
    struct family **latest = place_of(clones, key);
    struct family **of_source = source ? place_of(clones, hash_bytes(&source, sizeof source, key)) : latest;
    if (!latest || !of_source)
        return NULL;

    struct family *family = source && may_join(*of_source, symbol) ? *of_source : NULL;
    if (!family && may_join(*latest, symbol) &&
        (is_shared_by_sources(name) || are_of_one_source((*latest)->last, symbol)))
        family = *latest;
    if (!family && (family = arena_allocate(&clones->arena, sizeof *family)))
        *family = (struct family){0};
    if (!family)
        return NULL;
    family->last = symbol;
    family->has_original |= !is_clone(name);
    *latest = *of_source = family;
    return &family->number;
}

void clones_free(struct clones *clones)
{
    table_free(&clones->by_name, NULL);
    arena_free(&clones->arena);
}
