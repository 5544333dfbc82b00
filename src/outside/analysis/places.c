#include "outside/analysis/places.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/text.h"
#include "outside/support/typed_text.h"
#include "outside/symbols/function_pattern.h"
#include "outside/target/registers.h"

#include <ctype.h>
#include <errno.h>

enum {
    MAX_ADDRESS_TEXT = 1 << 16
};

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
    if (compiled.module_text && !search.module)
        return FAIL(error, GRAPNEL_NOT_FOUND, "no module matches '", compiled.module_text, "'\n", "`lm` lists them");
    return GRAPNEL_OK;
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

bool places_parse_number(const char *text, uint64_t *number)
{
    char *end = NULL;
    errno = 0;
    *number = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    return isdigit((unsigned char)text[0]) && !errno && !*end;
}

static bool find_register(struct target *target, struct target_thread *thread, const char *name, uint64_t *value)
{
    name += name[0] == '@' || name[0] == '$';
    unsigned number = 0;
    while (number < REGISTER_COUNT && strcmp(register_name(target->cpu, number) ?: " ", name) != 0)
        number++;
    bool is_pc = !strcmp(name, register_pc_name(target->cpu));
    if ((!is_pc && number == REGISTER_COUNT) || target_read_registers(target, thread, NULL) != GRAPNEL_OK ||
        !registers_know(&thread->registers, is_pc ? target->cpu->sp : number))
        return false;
    *value = is_pc ? thread->registers.pc : thread->registers.value[number];
    return true;
}

/* A frame with no name prints as its module and the address in that module's file. */
static bool find_module(struct target *target, const char *name, bool has_offset, uint64_t *address)
{
    VECTOR_FOR_EACH (module, &target->modules)
        if (target_module_file(target, module, NULL) == GRAPNEL_OK && !strcmp(module->module->short_name, name)) {
            *address = has_offset ? module->bias : module->start;
            return true;
        }
    return false;
}

struct candidates {
    uint64_t address;
    /* A clone or a cold part has its function's name too. */
    enum merit {
        NOT_FOUND,
        CLONE,
        LOCAL,
        GLOBAL
    } merit;
    bool is_ambiguous;
};

static bool consider(const struct module *module, const struct grapnel_symbol *symbol, void *context)
{
    (void)module;
    struct candidates *best = context;
    enum merit merit = strchr(symbol->symbol, '.') ? CLONE : symbol->is_local ? LOCAL : GLOBAL;
    if (symbol->kind == GRAPNEL_SYMBOL_THREAD_LOCAL)
        return true;
    if (merit > best->merit)
        *best = (struct candidates){symbol->address, merit, false};
    best->is_ambiguous |= merit == best->merit && symbol->address != best->address;
    return merit != GLOBAL;
}

static enum grapnel_status find_symbol(struct target *target, const char *name, uint64_t *address,
                                       struct grapnel_error *error)
{
    char *pattern = places_literal_pattern(name, "");
    struct candidates candidates = {0};
    enum grapnel_status status =
        pattern ? places_search(target, pattern, 0, consider, &candidates, error) : FAIL_NO_MEMORY(error);
    free(pattern);
    TRY(status);
    if (candidates.is_ambiguous)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "several symbols are named '", name, "'\n",
                    "`x` lists them; give the address of one");
    if (candidates.merit == NOT_FOUND)
        return FAIL(error, GRAPNEL_NOT_FOUND, "'", name, "' is not an address, a symbol or a known register\n",
                    "give up to 16 hex digits, or a name as in libc!malloc+0x10; `x` searches for names");
    *address = candidates.address;
    return GRAPNEL_OK;
}

enum grapnel_status places_parse(struct target *target, struct target_thread *thread, const char *text,
                                 uint64_t *address, struct grapnel_error *error)
{
    char name[MAX_ADDRESS_TEXT];
    text_copy(name, sizeof name, text);
    uint64_t offset = 0;
    char *plus = strrchr(name, '+');
    bool has_offset = plus && isdigit((unsigned char)plus[1]);
    if (has_offset) {
        *plus++ = '\0';
        plus[strcspn(plus, "/")] = '\0'; /* the kernel prints the symbol's size there */
        if (!places_parse_number(plus, &offset))
            return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "'", plus, "' is not an offset\n", "give one as in +0x1c");
    }
    const char *rest = typed_hex(name, address);
    if (!(rest && !*rest) && !(thread && find_register(target, thread, name, address)) &&
        (strchr(name, '!') || !find_module(target, name, has_offset, address)))
        TRY(find_symbol(target, name, address, error));
    *address += offset;
    return GRAPNEL_OK;
}

struct variable {
    uint64_t address;
    struct grapnel_location *location;
    struct arena *arena;
};

static bool note_variable(const struct grapnel_symbol *symbol, void *context)
{
    struct variable *variable = context;
    uint64_t offset = variable->address - symbol->address;
    if (symbol->kind != GRAPNEL_SYMBOL_DATA || offset >= GREATER(symbol->size, 1U))
        return true;
    const char *name = arena_string(variable->arena, symbol->name, SIZE_MAX);
    *variable->location = (struct grapnel_location){.function = name, .symbol = name, .function_offset = offset};
    return !symbol->size;
}

enum grapnel_status places_name(struct target *target, uint64_t address, struct frame *frame,
                                struct grapnel_error *error)
{
    TRY(target_name(target, address, false, frame, error));
    struct target_module *module = target_module_at(target, address);
    if (!module || frame->location->function)
        return GRAPNEL_OK;
    struct variable variable = {address, arena_allocate(&target->arena, sizeof *variable.location), &target->arena};
    if (!variable.location)
        return FAIL_NO_MEMORY(error);
    frame->location = variable.location;
    return target_search(target, module, "*", 0, note_variable, &variable, error);
}
