#include "outside/analysis/places.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "outside/symbols/function_pattern.h"
#include "outside/symbols/symbols.h"

struct search {
    place_visitor *visit;
    void *context;
    const struct module *module;
    bool is_over;
    struct table searched; /* a file may be in several places */
};

static void search_free(struct search *search)
{
    table_free(&search->searched, NULL);
}

static bool visit_in_module(const struct grapnel_symbol *symbol, void *context)
{
    struct search *search = context;
    search->is_over = !search->visit(search->module, symbol, search->context);
    return !search->is_over;
}

enum grapnel_status places_no_such_module(const char *pattern, struct grapnel_error *error)
{
    return FAIL(error, GRAPNEL_NOT_FOUND, "no module matches '", pattern, "'\n", "`lm` lists them");
}

enum grapnel_status places_search(struct target *target, const char *pattern, unsigned flags, place_visitor *visit,
                                  void *context, struct grapnel_error *error)
{
    CLEANUP(function_pattern_free) struct function_pattern compiled;
    TRY(function_pattern_compile(&compiled, pattern, error));
    CLEANUP(search_free) struct search search = {.visit = visit, .context = context};
    VECTOR_FOR_EACH (module, &target->modules) {
        if (search.is_over || !function_pattern_allows_module(&compiled, module->path))
            continue;
        TRY(target_module_file(target, module, error));
        uint64_t key = (uintptr_t)module->module + module->bias;
        if (table_find(&search.searched, key))
            continue;
        if (!(search.module = table_add(&search.searched, key, module->module)))
            return FAIL_NO_MEMORY(error);
        TRY(target_search(target, module, compiled.name.text, flags, visit_in_module, &search, error));
    }
    return compiled.module_text && !search.module ? places_no_such_module(compiled.module_text, error) : GRAPNEL_OK;
}

char *places_literal_pattern(const char *name, const char *ending)
{
    char *pattern = malloc(2 * strlen(name) + strlen(ending) + 1);
    if (!pattern)
        return NULL;
    char *at = pattern;
    for (; *name; *at++ = *name++)
        if (strchr("*?[\\:", *name))
            *at++ = '\\';
    memcpy(at, ending, strlen(ending) + 1);
    return pattern;
}

enum grapnel_status places_name(struct target *target, uint64_t address, struct frame *frame,
                                struct grapnel_error *error)
{
    TRY(target_name(target, address, false, frame, error));
    struct grapnel_symbols *symbols = frame->module && !frame->location->function ? frame->module->symbols : NULL;
    return symbols ? symbols_variable_at(symbols, frame->module_offset, &frame->location, error) : GRAPNEL_OK;
}
