#include "outside/target/user/rules.h"

#include "core/base/macros.h"
#include "core/unwind/prologue.h"
#include "core/unwind/rehearsal.h"
#include "outside/target/user/user_target.h"

struct unwinding {
    struct unwind_target unwind;
    struct target *target;
};

static void index_section(struct indexed_section *indexed, const struct elf_file *file, const char *name,
                          struct frame_section section)
{
    GElf_Shdr header = {0};
    elf_file_section_named(file, name, &header);
    indexed->contents = section_read_named(file, name, NULL);
    section.bytes = cursor_over(indexed->contents.data, indexed->contents.size,
                                section.is_debug_frame ? 0 : section.bias + header.sh_addr);
    indexed->section = section;
    struct frame_entry entry;
    bool has_room = true;
    for (uint64_t offset = 0; has_room && frame_section_next(&section, &offset, &entry);) {
        /* A linker leaves the entries of functions that it dropped at address 0. */
        if (entry.start != section.bias)
            has_room =
                range_index_add(&indexed->entries, entry.start, entry.end, 0, entry.address - section.bytes.address);
    }
    if (!has_room || !range_index_finish(&indexed->entries))
        indexed->section.bytes.left = 0;
}

static void read_sections(struct loaded_module *loaded, uint64_t bias)
{
    struct indexed_section *sections = loaded->rules.sections;
    const struct grapnel_symbols *symbols = loaded->module->symbols;
    const struct frame_section debug_frame = {.is_debug_frame = true, .bias = bias};
    loaded->rules.is_read = true;
    if (!symbols)
        return;
    if (!image_segment(&loaded->file.image, PT_GNU_EH_FRAME))
        index_section(&sections[0], symbols_file(symbols), ".eh_frame", (struct frame_section){.bias = bias});
    index_section(&sections[1], symbols_file(symbols), ".debug_frame", debug_frame);
    index_section(&sections[2], symbols_debug_file(symbols), ".debug_frame", debug_frame);
}

static bool find_in_sections(struct loaded_module *loaded, uint64_t bias, uint64_t address, struct frame_entry *entry)
{
    if (!loaded->rules.is_read)
        read_sections(loaded, bias);
    for (size_t i = 0; i < LENGTH_OF(loaded->rules.sections); i++) {
        const struct indexed_section *indexed = &loaded->rules.sections[i];
        const struct span *span = indexed->section.bytes.left ? range_index_find(&indexed->entries, address) : NULL;
        if (span && frame_section_next(&indexed->section, &(uint64_t){span->item}, entry))
            return true;
    }
    return false;
}

void section_rules_free(struct section_rules *rules)
{
    for (size_t i = 0; i < LENGTH_OF(rules->sections); i++) {
        free(rules->sections[i].contents.buffer);
        range_index_free(&rules->sections[i].entries);
    }
}

static struct target_module *opened_module_at(struct target *target, uint64_t address)
{
    struct target_module *module = target_module_at(target, address);
    return module && target_module_file(target, module, NULL) == GRAPNEL_OK ? module : NULL;
}

static enum code_kind find_rules(struct unwind_target *unwind, uint64_t address, struct frame_entry *entry)
{
    const struct target_module *module = opened_module_at(((struct unwinding *)unwind)->target, address);
    if (!module)
        return CODE_IN_NO_MODULE;
    struct loaded_module *loaded = module->own;
    enum code_kind kind =
        loaded->lost_because ? CODE_WITHOUT_RULES : unwind_find_in_image(&loaded->file.image, address, entry);
    return kind == CODE_WITHOUT_RULES && find_in_sections(loaded, module->bias, address, entry) ? CODE_WITH_RULES
                                                                                                : kind;
}

/* Of a thread that was not stopped, only the pc and the stack pointer are known. */
static enum step_result step_by_prologue(struct unwind_target *unwind, struct unwind_frame *frame)
{
    const struct cpu *cpu = unwind->cpu;
    struct unwind_frame guess = *frame;
    struct frame_entry entry;
    uint64_t distance = 0;
    if (registers_know(&frame->registers, cpu->fp) ||
        find_rules(unwind, unwind_lookup_address(frame), &entry) != CODE_WITH_RULES ||
        !prologue_frame_size(cpu, unwind->code, &entry, frame->registers.pc, &distance))
        return STEP_NEEDS_REGISTER;
    registers_set(&guess.registers, cpu->fp, frame->registers.value[cpu->sp] + distance);
    if (unwind_to_caller(unwind, &guess) != STEP_OK ||
        !(code_follows_call(cpu, unwind->code, guess.registers.pc) ||
          unwind_is_signal_trampoline(cpu, unwind->code, guess.registers.pc)))
        return STEP_NEEDS_REGISTER;
    *frame = guess;
    return STEP_OK;
}

/* The loader's first few instructions have no rules, or none that say that nothing called them. */
static bool is_loader_start(struct unwinding *unwinding, const struct target_module *module, uint64_t address)
{
    enum {
        START_CODE_SIZE = 128
    };
    const struct loaded_module *loaded = module->own;
    struct frame_entry entry;
    return module->start == ((struct user_target *)unwinding->target)->auxiliary.loader &&
           address - loaded->entry < START_CODE_SIZE &&
           (find_rules(&unwinding->unwind, address, &entry) != CODE_WITH_RULES || entry.start == loaded->entry);
}

enum step_result rules_step(struct target *target, struct memory *stack, struct unwind_frame *frame, const char **gap)
{
    struct unwinding unwinding = {{target->cpu, stack, &target->memory, find_rules}, target};
    uint64_t address = unwind_lookup_address(frame);
    const struct target_module *module = opened_module_at(target, address);
    const struct loaded_module *loaded = module ? module->own : NULL;
    struct frame_entry entry;
    if (loaded && loaded->lost_because && !*gap && find_rules(&unwinding.unwind, address, &entry) != CODE_WITH_RULES)
        *gap = loaded->lost_because;
    if (loaded && !loaded->lost_because && is_loader_start(&unwinding, module, address))
        return STEP_OUTERMOST;
    enum step_result result = unwind_to_caller(&unwinding.unwind, frame);
    return result == STEP_NEEDS_REGISTER ? step_by_prologue(&unwinding.unwind, frame) : result;
}
