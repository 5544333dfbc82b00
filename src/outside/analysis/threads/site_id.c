/* Users keep ids, so what is hashed here, and how, must not change. */
#include "outside/analysis/threads/site_id.h"

#include "core/base/hash.h"
#include "outside/analysis/threads/runtimes.h"

#include <ctype.h>

struct hasher {
    uint64_t hash;
    const struct module *last_library;
};

/* Leaves out the numbers in gcc's and rustc's "{lambda()#2}" and "{closure#0}", and in clang's "$_3". */
static void add_name(struct hasher *hasher, const char *name)
{
    for (const char *piece = name, *at = name;; at++) {
        bool precedes_number = *at == '#' || (*at == '_' && at > name && at[-1] == '$');
        if (*at && !precedes_number)
            continue;
        hasher->hash = hash_bytes(piece, (size_t)(at - piece), hasher->hash + 1);
        if (!*at)
            return;
        while (isdigit((unsigned char)at[1]))
            at++;
        piece = at + 1;
    }
}

static void add_frame(struct hasher *hasher, const struct frame *frame, bool is_return_address)
{
    const struct module *module = frame->module;
    /* Code that was generated at run time has neither a name nor a lasting place. */
    if (!module)
        return;
    /* How many frames a library takes for the job changes with its version. */
    if (module_is_system_library(module)) {
        if (module != hasher->last_library)
            add_name(hasher, module->short_name);
        hasher->last_library = module;
        return;
    }
    hasher->last_library = NULL;
    if (module->symbols && symbols_are_from_package(module->symbols)) {
        const char *name = symbols_name_without_package(module->symbols, frame->module_offset - is_return_address);
        add_name(hasher, name ? name : module->short_name);
        return;
    }
    for (const struct grapnel_location *at = frame->location; at; at = at->outer)
        add_name(hasher, at->function ? at->function : module->short_name);
}

uint64_t site_id(const struct site *site)
{
    struct hasher hasher = {0};
    add_frame(&hasher, &site->routine, false);
    hasher.last_library = NULL;
    for (size_t i = 0; i < site->depth; i++)
        add_frame(&hasher, &site->stack[i], true);
    return hasher.hash;
}
