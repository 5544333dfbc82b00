/* What is the same for every kind of target: its life, its modules and its names. */
#include "outside/target/target.h"

#include "core/base/error.h"
#include "outside/support/files.h"
#include "outside/symbols/range_index.h"
#include "outside/target/page_cache.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    MAX_WARNINGS = 100
};

void *target_create(size_t size, const struct target_operations *operations, const struct target_options *options)
{
    struct target *target = calloc(1, size);
    if (target)
        *target = (struct target){
            .operations = operations,
            .options = *options,
            .files = {.sysroot = options->sysroot, .lookup_flags = options->lookup_flags},
            .memory = {page_cache_view},
        };
    return target;
}

void target_forget(struct target *target)
{
    target->threads.count = 0;
    table_free(&target->pages, NULL);
    table_free(&target->stacks, NULL);
    arena_free(&target->moment);
}

void target_let_go(struct target *target)
{
    if (!target->is_let_go)
        target->operations->close(target);
    target->is_let_go = true;
}

void target_close(struct target *target)
{
    if (!target)
        return;
    target_let_go(target);
    target_forget(target);
    free(target->threads.items);
    free(target->modules.items);
    free((void *)target->warnings.items);
    module_set_free(&target->files);
    arena_free(&target->arena);
    free(target);
}

void target_warn(struct target *target, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    VECTOR_FOR_EACH (warning, &target->warnings)
        if (!strcmp(*warning, text))
            return;
    const char *copy = target->warnings.count < MAX_WARNINGS ? arena_string(&target->arena, text, sizeof text) : NULL;
    if (copy)
        (void)VECTOR_ADD(&target->warnings, copy);
}

enum grapnel_status target_hold(struct target *target, struct grapnel_error *error)
{
    return target->operations->hold ? target->operations->hold(target, error) : GRAPNEL_OK;
}

enum grapnel_status target_run(struct target *target, struct grapnel_error *error)
{
    if (!target->operations->run)
        return FAIL(error, GRAPNEL_UNSUPPORTED, "a file cannot run\n", "give a live target, with -p or --remote");
    TRY(target->operations->run(target, error));
    return target_hold(target, error);
}

enum grapnel_status target_read_registers(struct target *target, struct target_thread *thread,
                                          struct grapnel_error *error)
{
    return target->operations->read_registers ? target->operations->read_registers(target, thread, error) : GRAPNEL_OK;
}

static int compare_modules(const void *left, const void *right)
{
    return COMPARE(((const struct target_module *)left)->start, ((const struct target_module *)right)->start);
}

void target_sort_modules(struct target *target)
{
    VECTOR_SORT(&target->modules, compare_modules);
}

void target_put_first(struct target *target, size_t index)
{
    struct target_thread *threads = target->threads.items;
    struct target_thread moved = threads[index];
    memmove(threads + 1, threads, index * sizeof *threads);
    threads[0] = moved;
}

/* On AArch64 the vDSO lies inside the loader, in the gap between its segments. */
struct target_module *target_module_at(const struct target *target, uint64_t address)
{
    struct target_module *modules = target->modules.items;
    size_t count = COUNT_UP_TO(modules, target->modules.count, start, address);
    if (count && address < modules[count - 1].end)
        return &modules[count - 1];
    return count > 1 && address < modules[count - 2].end ? &modules[count - 2] : NULL;
}

enum grapnel_status target_module_file(struct target *target, struct target_module *module, struct grapnel_error *error)
{
    return module->module ? GRAPNEL_OK : target->operations->open_module(target, module, error);
}

enum grapnel_status target_name(struct target *target, uint64_t address, bool is_return_address, struct frame *frame,
                                struct grapnel_error *error)
{
    *frame = (struct frame){.address = address};
    struct target_module *module = target_module_at(target, address - is_return_address);
    if (module) {
        TRY(target_module_file(target, module, error));
        frame->module = module->module;
        frame->module_offset = address - module->bias;
    }
    if (target->operations->name)
        return target->operations->name(target, module, frame, is_return_address, error);
    return frame_name(frame, is_return_address, error);
}

struct biased_visitor {
    grapnel_symbol_visitor *visit;
    void *context;
    uint64_t bias;
};

static bool visit_biased(const struct grapnel_symbol *symbol, void *context)
{
    const struct biased_visitor *visitor = context;
    struct grapnel_symbol moved = *symbol;
    if (symbol->kind != GRAPNEL_SYMBOL_ABSOLUTE && symbol->kind != GRAPNEL_SYMBOL_THREAD_LOCAL)
        moved.address += visitor->bias;
    return visitor->visit(&moved, visitor->context);
}

enum grapnel_status target_search(struct target *target, struct target_module *module, const char *pattern,
                                  unsigned flags, grapnel_symbol_visitor *visit, void *context,
                                  struct grapnel_error *error)
{
    TRY(target_module_file(target, module, error));
    struct biased_visitor visitor = {visit, context, module->bias};
    if (target->operations->search)
        return target->operations->search(target, module, pattern, flags, visit_biased, &visitor, error);
    TRY(module_load(module->module, error));
    struct grapnel_symbols *symbols = module->module->symbols;
    return symbols ? grapnel_symbols_search(symbols, pattern, flags, visit_biased, &visitor, error) : GRAPNEL_OK;
}
