/* Users keep ids, so what is hashed here, and how, must not change. */
#include "outside/analysis/threads/site_id.h"

#include "core/base/hash.h"
#include "core/base/text.h"
#include "outside/analysis/threads/runtimes.h"

#include <fnmatch.h>

struct hasher {
    uint64_t hash;
    const struct module *last_library;
};

/* gcc records no scope of a local C++ function once it is inlined: a static one, a lambda's, or one in an anonymous
 * namespace. The symbol tells which those are. */
static bool has_lasting_scope(const char *symbol)
{
    return symbol && text_after(symbol, "_ZN") && !strstr(symbol, "_GLOBAL__N") && !strstr(symbol, "$_") &&
           fnmatch("_ZN*[LZ][0-9NL]*", symbol, 0) != 0;
}

static void add_part(struct hasher *hasher, const char *part)
{
    hasher->hash = hash_bytes(part, strcspn(part, "<#: "), hasher->hash + 1);
}

/* A name's last part, and the class or namespace before it where that lasts; each up to its template arguments. That
 * drops a lambda's scope, with its number. rustc's "{closure#0}" is cut at the number. */
static void add_name(struct hasher *hasher, const char *name, const char *symbol)
{
    const char *scope = NULL;
    const char *last = name;
    int depth = 0;
    for (const char *at = name; *at; at++) {
        depth += (strchr("<({[", *at) != NULL) - (strchr(">)}]", *at) != NULL);
        if (depth == 0 && text_after(at, "::") && at[2] != '<') {
            scope = last;
            last = at + 2;
        }
    }
    if (scope && has_lasting_scope(symbol))
        add_part(hasher, scope);
    add_part(hasher, last);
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
            add_name(hasher, module->short_name, NULL);
        hasher->last_library = module;
        return;
    }
    hasher->last_library = NULL;
    if (module->symbols && symbols_are_from_package(module->symbols)) {
        const char *name = symbols_name_without_package(module->symbols, frame->module_offset - is_return_address);
        add_name(hasher, name ? name : module->short_name, frame_outermost(frame)->symbol);
        return;
    }
    for (const struct grapnel_location *at = frame->location; at; at = at->outer)
        add_name(hasher, at->function ? at->function : module->short_name, at->symbol);
}

/* Less what compilers and frameworks number: lambda$run$3, Outer$1, $Proxy12, jdk.proxy2, Bean$$Enhancer$$5f3a. */
static void add_managed_name(struct hasher *hasher, const char *name)
{
    const char *proxy = strstr(name, ".$Proxy");
    if (proxy)
        name = proxy + 1 + strcspn(proxy + 1, ".");
    while (*name) {
        size_t length = strcspn(name, "$");
        hasher->hash = hash_bytes(name, length, hasher->hash + 1);
        name += length;
        if (*name)
            name += name[1] == '$' ? strcspn(name, ".") : 1 + strspn(name + 1, "0123456789");
    }
}

/* The interpreter's frames, and the standard library's, change with its version. */
static uint64_t managed_site_id(const struct site *site)
{
    struct hasher hasher = {0};
    if (!module_is_interpreter(site->routine.module))
        add_frame(&hasher, &site->routine, false);
    for (size_t i = 0; i < site->depth; i++)
        if (!module_is_interpreter(site->stack[i].module))
            add_frame(&hasher, &site->stack[i], true);
    bool has_own_frame = site_first_own_managed_frame(site) < site->managed_depth;
    for (size_t i = 0; i < site->managed_depth; i++) {
        const struct managed_frame *frame = &site->managed_stack[i];
        bool is_own = !managed_frame_is_plumbing(site, frame);
        if (is_own || !has_own_frame)
            add_managed_name(&hasher, frame->function);
        /* Java's names have their class, but every script has a <module>, and many a main. */
        if (is_own && frame->file && !site_is_java(site))
            hasher.hash = hash_string(text_file_name(frame->file), hasher.hash + 1);
    }
    return hasher.hash;
}

uint64_t site_id(const struct site *site)
{
    if (site->managed_depth)
        return managed_site_id(site);
    struct hasher hasher = {0};
    add_frame(&hasher, &site->routine, false);
    hasher.last_library = NULL;
    for (size_t i = 0; i < site->depth; i++)
        add_frame(&hasher, &site->stack[i], true);
    return hasher.hash;
}
