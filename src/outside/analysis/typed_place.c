#include "outside/analysis/typed_place.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/system.h"
#include "core/base/text.h"
#include "outside/analysis/load_order.h"
#include "outside/analysis/places.h"
#include "outside/analysis/thread_locals.h"
#include "outside/support/typed_text.h"
#include "outside/symbols/function_pattern.h"
#include "outside/symbols/versions.h"
#include "outside/target/registers.h"

#include <ctype.h>

enum {
    MAX_ADDRESS_TEXT = 1 << 16
};

bool typed_place_number(const char *text, uint64_t *number)
{
    const char *rest = typed_number(text, number);
    return rest && !*rest;
}

static bool find_register(struct target *target, struct target_thread *thread, const char *name, uint64_t *value)
{
    name += name[0] == '@' || name[0] == '$';
    unsigned number = register_number(target->cpu, name);
    bool is_pc = !strcmp(name, register_pc_name(target->cpu));
    if ((!is_pc && number == REGISTER_COUNT) || target_read_registers(target, thread, NULL) != GRAPNEL_OK ||
        !registers_know(&thread->registers, is_pc ? target->cpu->sp : number))
        return false;
    *value = is_pc ? thread->registers.pc : thread->registers.value[number];
    return true;
}

static const struct target_module *find_module(struct target *target, const char *name)
{
    for (size_t i = 0; i < target->modules.count && !strchr(name, '!'); i++) {
        struct target_module *module = &target->modules.items[i];
        if (target_module_file(target, module, NULL) == GRAPNEL_OK && !strcmp(module->module->short_name, name))
            return module;
    }
    return NULL;
}

enum merit {
    NOT_FOUND,
    CLONE, /* or a cold part, which has its function's name too */
    OLD_VERSION,
    LOCAL,
    GLOBAL
};

struct candidates {
    const struct target_module *module; /* that is being searched */
    const struct target_module *home;   /* of the best so far */
    uint64_t address, size;
    enum grapnel_symbol_kind kind;
    enum merit merit;
    bool is_ambiguous;
};

static enum merit merit_of(const struct target_module *module, const struct grapnel_symbol *symbol)
{
    const struct grapnel_symbols *symbols = module->module->symbols;
    if (symbol->symbol[strcspn(symbol->symbol, ".@")] == '.')
        return CLONE;
    if (symbol->is_local)
        return LOCAL;
    return symbols && symbol_is_old_version(symbols_file(symbols), symbol->symbol, symbol->address - module->bias)
               ? OLD_VERSION
               : GLOBAL;
}

static bool consider(const struct grapnel_symbol *symbol, void *context)
{
    struct candidates *best = context;
    enum merit merit = merit_of(best->module, symbol);
    if (merit > best->merit)
        *best =
            (struct candidates){best->module, best->module, symbol->address, symbol->size, symbol->kind, merit, false};
    best->is_ambiguous |= merit == best->merit && symbol->address != best->address;
    return true;
}

/* The program's own symbol, or else the one that the loader would bind. */
static enum grapnel_status find_best(struct target *target, const char *text, struct candidates *best,
                                     struct grapnel_error *error)
{
    CLEANUP(function_pattern_free) struct function_pattern pattern;
    TRY(function_pattern_compile(&pattern, text, error));
    CLEANUP(load_order_free) struct load_order order;
    TRY(load_order_read(target, &order, error));
    VECTOR_FOR_EACH (module, &order.modules) {
        if (!function_pattern_allows_module(&pattern, (*module)->path))
            continue;
        best->module = *module;
        TRY(target_search(target, *module, pattern.name.text, 0, consider, best, error));
        if (best->merit >= (*module == order.program ? LOCAL : GLOBAL))
            break;
    }
    return pattern.module_text && !best->module ? places_no_such_module(pattern.module_text, error) : GRAPNEL_OK;
}

static enum grapnel_status find_symbol(struct target *target, const char *name, struct candidates *best,
                                       struct grapnel_error *error)
{
    char *text = places_literal_pattern(name, "");
    if (!text)
        return FAIL_NO_MEMORY(error);
    enum grapnel_status status = find_best(target, text, best, error);
    free(text);
    return status;
}

static enum grapnel_status check_symbol(const struct candidates *symbol, const char *name, struct grapnel_error *error)
{
    if (symbol->merit == NOT_FOUND)
        return FAIL(error, GRAPNEL_NOT_FOUND, "'", name, "' is not an address, a symbol or a known register\n",
                    "give up to 16 hex digits, or a name as in libc!malloc+0x10; `x` searches for names");
    if (symbol->is_ambiguous)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "several symbols are named '", name, "'\n",
                    "`x` lists them; give the address of one");
    return GRAPNEL_OK;
}

struct place {
    uint64_t address;
    uint64_t offset; /* which may be negative */
    bool has_offset;
    bool is_end_of_function;
};

/* Cuts it off `name`. */
static enum grapnel_status take_offset(struct target *target, char *name, struct place *place,
                                       struct grapnel_error *error)
{
    char *plus = strrchr(name, '+');
    char *minus = strrchr(name, '-');
    if (plus && isdigit((unsigned char)plus[1])) {
        *plus++ = '\0';
        plus[strcspn(plus, "/")] = '\0'; /* the kernel prints the symbol's size there */
        if (!typed_place_number(plus, &place->offset))
            return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "'", plus, "' is not an offset\n", "give one as in +0x1c");
        place->has_offset = true;
        return GRAPNEL_OK;
    }
    uint64_t back = 0;
    if (minus && minus > name && typed_place_number(minus + 1, &back) && !find_module(target, name)) {
        *minus = '\0';
        *place = (struct place){.offset = -back, .has_offset = true};
    }
    return GRAPNEL_OK;
}

/* A frame with no name prints as its module and the address in that module's file, and a symbol may have the same name
 * as a module. The offset tells which is meant. */
static enum grapnel_status find_name(struct target *target, struct target_thread *thread, const char *name,
                                     struct place *place, struct grapnel_error *error)
{
    struct candidates symbol = {0};
    TRY(find_symbol(target, name, &symbol, error));
    const struct target_module *module = find_module(target, name);
    bool is_forward = (int64_t)place->offset > 0;
    if (module && (symbol.merit == NOT_FOUND || (is_forward && place->offset > symbol.size))) {
        place->address = place->has_offset ? module->bias : module->start;
        return GRAPNEL_OK;
    }
    TRY(check_symbol(&symbol, name, error));
    if (module && is_forward && (target->is_kernel || place->offset >= SMALL_PAGE))
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "'", name, "' is both a module and a symbol\n",
                    "write MODULE!NAME for the symbol; `lm` shows where the module is");
    uint64_t block = 0;
    if (symbol.kind == GRAPNEL_SYMBOL_THREAD_LOCAL)
        TRY(thread_locals_find(target, thread, symbol.home, name, &block, error));
    place->address = block + symbol.address;
    place->is_end_of_function = is_forward && symbol.kind == GRAPNEL_SYMBOL_FUNCTION && place->offset == symbol.size;
    return thread && target->operations->find_copy
               ? target->operations->find_copy(target, thread, &place->address, error)
               : GRAPNEL_OK;
}

static enum grapnel_status parse(struct target *target, struct target_thread *thread, const char *text,
                                 struct place *place, struct grapnel_error *error)
{
    char name[MAX_ADDRESS_TEXT];
    text_copy(name, sizeof name, text);
    TRY(take_offset(target, name, place, error));
    const char *rest = typed_hex(name, &place->address);
    if (!(rest && !*rest) && !(thread && find_register(target, thread, name, &place->address)))
        TRY(find_name(target, thread, name, place, error));
    place->address += place->offset;
    return GRAPNEL_OK;
}

enum grapnel_status typed_place_address(struct target *target, struct target_thread *thread, const char *text,
                                        uint64_t *address, struct grapnel_error *error)
{
    struct place place = {0};
    TRY(parse(target, thread, text, &place, error));
    *address = place.address;
    return GRAPNEL_OK;
}

enum grapnel_status typed_place_name(struct target *target, struct target_thread *thread, const char *text,
                                     struct frame *frame, struct grapnel_error *error)
{
    struct place place = {0};
    TRY(parse(target, thread, text, &place, error));
    return place.is_end_of_function ? target_name(target, place.address, true, frame, error)
                                    : places_name(target, place.address, frame, error);
}
