#include "inside/hook/hooked_function.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/image/own_module.h"
#include "inside/hook/storage.h"

#include <string.h>

struct hooked_function *hooked_functions;
static struct hooked_function *buckets[4096];

enum {
    OWNED_BITS = 16
};
static uint8_t owned[(1 << OWNED_BITS) / 8];

static size_t bit_of(uintptr_t value)
{
    return value * 0x9e3779b97f4a7c15 >> (64 - OWNED_BITS);
}

static void mark_owned(uintptr_t value)
{
    owned[bit_of(value) / 8] |= (uint8_t)(1U << bit_of(value) % 8);
}

bool hooked_functions_may_own(uintptr_t value)
{
    return owned[bit_of(value) / 8] >> bit_of(value) % 8 & 1;
}

struct hooked_function *hooked_function_named(const char *name, uint32_t hash, const struct hooked_function *after)
{
    struct hooked_function *function = after ? after->next_in_bucket : buckets[hash % LENGTH_OF(buckets)];
    while (function && (function->name_hash != hash || function->is_gone || strcmp(function->name, name) != 0))
        function = function->next_in_bucket;
    return function;
}

struct hooked_function *hooked_function_add(const struct hooked_function *model, const char *name, uint32_t hash)
{
    size_t name_size = strlen(name) + 1;
    struct hooked_function *function = storage_allocate(sizeof *function + name_size);
    if (!function)
        return NULL;
    struct hooked_function **bucket = &buckets[hash % LENGTH_OF(buckets)];
    *function = *model;
    mark_owned(function->address);
    function->next_in_bucket = *bucket;
    function->next_of_all = hooked_functions;
    function->name_hash = hash;
    memcpy(function->name, name, name_size);
    return hooked_functions = *bucket = function;
}

bool hooked_function_owns(const struct hooked_function *function, uintptr_t value)
{
    const struct past_replacement *past = function->replacements;
    while (past && past->address != value)
        past = past->older;
    return past || value == function->address;
}

/* A new load at the same address has its symbols as the file has them. */
static bool is_still_exported(const struct hooked_function *function, const struct dynamic *dynamic)
{
    for (struct dynamic_symbol symbol = {0};
         dynamic_next_export(dynamic, function->name, function->name_hash, &symbol);)
        if (function->bias + symbol.entry.st_value == function->exported)
            return true;
    return false;
}

bool hooked_function_open(struct hooked_function *function, struct image *image, struct dynamic *dynamic)
{
    if (!function->is_gone && own_image_at(function->symbol_address, image) && image->bias == function->bias &&
        dynamic_open(image, dynamic) && is_still_exported(function, dynamic))
        return true;
    function->is_gone = true;
    return false;
}

static enum grapnel_status take_from(struct hooked_function *other, uintptr_t replacement, struct grapnel_error *error)
{
    struct image image;
    struct dynamic dynamic;
    for (const struct hook_link *link = other->chain; link; link = link->lower)
        if (link->replacement == replacement && hooked_function_open(other, &image, &dynamic))
            return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "cannot hook ", other->name,
                        ": that replacement already stands for another function of this name\n", "give each its own");
    for (struct past_replacement *past = other->replacements; past; past = past->older)
        if (past->address == replacement)
            past->address = other->address;
    return GRAPNEL_OK;
}

enum grapnel_status hooked_function_remember(struct hooked_function *function, uintptr_t replacement,
                                             struct grapnel_error *error)
{
    for (struct hooked_function *other = NULL;
         (other = hooked_function_named(function->name, function->name_hash, other));)
        if (other != function)
            TRY(take_from(other, replacement, error));
    if (hooked_function_owns(function, replacement))
        return GRAPNEL_OK;
    struct past_replacement *past = storage_allocate(sizeof *past);
    if (!past)
        return FAIL_NO_MEMORY(error);
    *past = (struct past_replacement){function->replacements, replacement};
    function->replacements = past;
    mark_owned(replacement);
    return GRAPNEL_OK;
}
