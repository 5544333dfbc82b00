/* The operations of a kernel as a target. */
#include "core/base/error.h"
#include "core/base/macros.h"
#include "outside/symbols/function_pattern.h"
#include "outside/target/kernel/state.h"
#include "outside/target/registers.h"

enum {
    PRIVILEGE_MASK = 3 /* of cs */
};

void machine_free(struct machine *machine)
{
    machine->close(machine);
    free(machine->cpus.items);
    arena_free(&machine->arena);
    free(machine);
}

static size_t read_memory(struct target *target, uint64_t address, void *into, size_t size)
{
    struct kernel *kernel = (struct kernel *)target;
    size_t done = 0;
    while (done < size) {
        size_t part = LESSER(size - done, KERNEL_PAGE - (address + done) % KERNEL_PAGE);
        if (!memory_read(&kernel->space.memory, address + done, (char *)into + done, part))
            break;
        done += part;
    }
    return done;
}

/* Whether the machine has any. */
static bool warn_of_trouble(struct kernel *kernel)
{
    const struct grapnel_error *trouble = &kernel->machine->trouble;
    if (trouble->status != GRAPNEL_OK)
        KERNEL_FALL_SHORT(kernel, "%s", trouble->message);
    return trouble->status != GRAPNEL_OK;
}

static enum step_result step(struct target *target, const struct target_thread *thread, struct unwind_frame *frame,
                             const char **because)
{
    struct kernel *kernel = (struct kernel *)target;
    if (!is_kernel_address(frame->registers.pc) && !is_kernel_address(frame->registers.value[target->cpu->sp])) {
        uint64_t cs = 0;
        *because = registers_other(thread, "cs", &cs) && (cs & PRIVILEGE_MASK) ? "it is in user mode"
                                                                               : "it is not running the kernel";
        return STEP_NO_RULES;
    }
    enum step_result result = kernel_step(kernel, frame);
    if (result != STEP_OK && result != STEP_OUTERMOST && warn_of_trouble(kernel))
        *because = "memory that it needs cannot be read";
    return result;
}

/* The file of the module `lk` may have any name. */
static enum grapnel_status search(struct target *target, const struct target_module *module, const char *pattern,
                                  unsigned flags, grapnel_symbol_visitor *visit, void *context,
                                  struct grapnel_error *error)
{
    (void)target;
    CLEANUP(function_pattern_free) struct function_pattern compiled;
    TRY(function_pattern_compile(&compiled, pattern, error));
    if (!function_pattern_allows_module(&compiled, module->path))
        return GRAPNEL_OK;
    return grapnel_symbols_search(module->module->symbols, compiled.name.text, flags, visit, context, error);
}

static void forget(struct kernel *kernel)
{
    address_space_free(&kernel->space);
    symbol_list_free(&kernel->kallsyms);
    kernel->file = NULL;
    kernel->has_tried_layouts = false;
}

static enum grapnel_status survey(struct kernel *kernel, struct grapnel_error *error)
{
    const struct grapnel_error *trouble = &kernel->machine->trouble;
    enum grapnel_status status = kernel_find_image(kernel, error);
    if (status == GRAPNEL_NOT_FOUND && trouble->status != GRAPNEL_OK)
        return FAIL(error, trouble->status, trouble->message);
    TRY(status);
    TRY(kernel_list_modules(kernel, error));
    TRY(kernel_list_threads(kernel, error));
    warn_of_trouble(kernel);
    return GRAPNEL_OK;
}

static enum grapnel_status run(struct target *target, struct grapnel_error *error)
{
    struct kernel *kernel = (struct kernel *)target;
    if (!kernel->machine->run)
        return FAIL(error, GRAPNEL_UNSUPPORTED, "a dump cannot run\n", "give a live guest, with --remote");
    /* It may even boot another kernel meanwhile. */
    target_forget(target);
    target->modules.count = 0;
    forget(kernel);
    TRY(kernel->machine->run(kernel->machine, error));
    return survey(kernel, error);
}

static void close_kernel(struct target *target)
{
    struct kernel *kernel = (struct kernel *)target;
    machine_free(kernel->machine);
    forget(kernel);
}

enum grapnel_status kernel_open(const struct target_options *options, struct machine *machine, struct target **target,
                                struct grapnel_error *error)
{
    static const struct target_operations operations = {
        .read = read_memory,
        .close = close_kernel,
        .run = run,
        .list_tasks = kernel_list_tasks,
        .find_copy = kernel_find_copy,
        .step = step,
        .open_module = kernel_open_module,
        .search = search,
    };
    struct kernel *kernel = target_create(sizeof *kernel, &operations, options);
    if (!kernel) {
        machine_free(machine);
        return FAIL_NO_MEMORY(error);
    }
    *target = &kernel->target;
    kernel->target.cpu = cpu_for_machine(EM_X86_64);
    kernel->target.is_kernel = true;
    kernel->machine = machine;
    kernel->space = address_space_of(machine);
    TRY(kernel_open_vmlinux(kernel, error));
    return survey(kernel, error);
}
