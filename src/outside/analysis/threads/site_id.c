/* Users keep ids, so what is hashed here, and how, must not change. */
#include "outside/analysis/threads/site_id.h"

#include "core/base/hash.h"
#include "core/base/text.h"
#include "outside/analysis/threads/runtimes.h"

struct hasher {
    uint64_t hash;
    const struct module *last_library;
};

/* A name's last part, up to its template arguments. gcc records no more of a local C++ function once it is inlined,
 * and that also drops a lambda's scope, with its number. rustc's "{closure#0}" is cut at the number. */
static void add_name(struct hasher *hasher, const char *name)
{
    const char *last = name;
    int depth = 0;
    for (const char *at = name; *at; at++) {
        depth += (strchr("<({[", *at) != NULL) - (strchr(">)}]", *at) != NULL);
        if (depth == 0 && text_after(at, "::") && at[2] != '<')
            last = at + 2;
    }
    hasher->hash = hash_bytes(last, strcspn(last, "<#: "), hasher->hash + 1);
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
