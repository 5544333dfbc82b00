#include "core/unwind/rehearsal.h"

#include "core/base/macros.h"
#include "core/unwind/effect.h"

enum {
    MAX_STEPS = 256,
    MAX_STEPS_TO_BELIE = 32,
    LONGEST_INSTRUCTION = 15,
    WORD = 8
};

static const struct instruction_set {
    uint16_t elf_machine;
    uint8_t shortest_call, longest_call;
    bool (*decode)(struct cursor *code, struct effect *effect);
} instruction_sets[] = {
#ifdef __x86_64__
    {EM_X86_64, 2, 7, effect_of_x86_64},
#endif
    {EM_AARCH64, 4, 4, effect_of_aarch64},
};

static const struct instruction_set *instruction_set_of(const struct cpu *cpu)
{
    for (size_t i = 0; i < LENGTH_OF(instruction_sets); i++)
        if (instruction_sets[i].elf_machine == cpu->elf_machine)
            return &instruction_sets[i];
    return NULL;
}

/* Moves `*pc` past the instruction. */
static bool fetch(const struct cpu *cpu, struct memory *code, uint64_t *pc, struct effect *effect)
{
    const struct instruction_set *set = instruction_set_of(cpu);
    struct cursor bytes = memory_cursor(code, *pc, LONGEST_INSTRUCTION);
    for (size_t size = LONGEST_INSTRUCTION - 1; bytes.failed && size > 0; size--) {
        /* Memory ends at a page, or in a file at a segment. */
        if (!code->view(code, *pc, 1))
            return false;
        bytes = memory_cursor(code, *pc, size);
    }
    *effect = (struct effect){0};
    if (!set || !set->decode(&bytes, effect))
        return false;
    *pc = bytes.address;
    return true;
}

bool code_follows_call(const struct cpu *cpu, struct memory *code, uint64_t address)
{
    const struct instruction_set *set = instruction_set_of(cpu);
    if (!set)
        return true;
    for (unsigned size = set->shortest_call; size <= set->longest_call; size++) {
        struct cursor bytes = memory_cursor(code, address - size, size);
        struct effect effect = {0};
        if (bytes.failed)
            break;
        if (set->decode(&bytes, &effect) && effect.flow == FLOW_CALL && !bytes.left)
            return true;
    }
    return false;
}

static bool has_instructions(const struct frame_entry *entry)
{
    for (struct cursor rest = entry->instructions; rest.left;)
        if (cursor_byte(&rest))
            return true;
    return false;
}

bool code_belies_rules(const struct cpu *cpu, struct memory *code, const struct frame_entry *entry, uint64_t address)
{
    if (has_instructions(entry))
        return false;
    uint64_t moved = 0;
    struct effect effect;
    for (unsigned steps = 0; steps < MAX_STEPS_TO_BELIE && address - entry->start < entry->end - entry->start;
         steps++) {
        if (!fetch(cpu, code, &address, &effect))
            return false;
        for (const struct move *move = effect.moves; move < effect.moves + effect.move_count; move++) {
            if (move->number != cpu->sp || move->kind == MOVE_STORE)
                continue;
            if (move->kind != MOVE_SET || move->base != cpu->sp)
                return false;
            moved += move->offset;
        }
        if (effect.flow == FLOW_JUMP || effect.flow == FLOW_BRANCH)
            address = GREATER(address, effect.target);
        else if (effect.flow != FLOW_ON)
            return effect.flow == FLOW_RETURN && moved != 0;
    }
    return false;
}

static unsigned find_store(const struct rehearsal *rehearsal, uint64_t address)
{
    unsigned index = 0;
    while (index < rehearsal->store_count && rehearsal->stores[index].address != address)
        index++;
    return index;
}

static const void *view_stack(struct memory *memory, uint64_t address, size_t size)
{
    struct rehearsal *rehearsal = (struct rehearsal *)memory;
    unsigned index = find_store(rehearsal, address);
    if (index == rehearsal->store_count)
        return rehearsal->target->stack->view(rehearsal->target->stack, address, size);
    return rehearsal->stores[index].is_known && size <= WORD ? &rehearsal->stores[index].value : NULL;
}

static bool value_of(const struct rehearsal *rehearsal, uint64_t number, uint64_t *value)
{
    bool is_known = registers_know(&rehearsal->registers, number);
    *value = is_known ? rehearsal->registers.value[number] : 0;
    return is_known || number == ALWAYS_ZERO;
}

/* When the list is full, the first stores stay: they are the prologue's. */
static void store(struct rehearsal *rehearsal, uint64_t address, unsigned number)
{
    unsigned index = find_store(rehearsal, address);
    if (index == REHEARSAL_STORES)
        return;
    rehearsal->store_count += index == rehearsal->store_count;
    rehearsal->stores[index].address = address;
    rehearsal->stores[index].is_known = value_of(rehearsal, number, &rehearsal->stores[index].value);
}

static void make_move(struct rehearsal *rehearsal, const struct move *move)
{
    const struct cpu *cpu = rehearsal->target->cpu;
    uint64_t value;
    bool is_known = value_of(rehearsal, move->base, &value);
    bool on_stack = move->base == cpu->sp || move->base == cpu->fp;
    value += move->offset;
    if (move->kind == MOVE_STORE) {
        if (is_known && on_stack)
            store(rehearsal, value, move->number);
        return;
    }
    if (move->number >= REGISTER_COUNT)
        return;
    if (move->kind == MOVE_LOAD)
        is_known = is_known && (on_stack || rehearsal->is_exact || move->base == ALWAYS_ZERO) &&
                   memory_read(on_stack ? &rehearsal->stack : rehearsal->target->code, value, &value, WORD);
    registers_set(&rehearsal->registers, move->number, value);
    if (!is_known)
        rehearsal->registers.known &= ~(1ULL << move->number);
}

static void pass_call(struct rehearsal *rehearsal)
{
    const struct cpu *cpu = rehearsal->target->cpu;
    rehearsal->registers.known &= cpu->callee_saved | 1ULL << cpu->sp;
    value_of(rehearsal, cpu->sp, &rehearsal->sp_at_call);
    rehearsal->is_exact = false;
}

/* After a call that never returns comes another function, whose return would take a local for its address. */
static enum rehearsal_end end_if_sound(const struct rehearsal *rehearsal, enum rehearsal_end end)
{
    uint64_t sp;
    bool is_sound = value_of(rehearsal, rehearsal->target->cpu->sp, &sp) && sp != rehearsal->sp_at_call;
    return is_sound ? end : REHEARSAL_LOST;
}

/* Hand-written rules may start only after it. */
static void pass_landing_pad(struct rehearsal *rehearsal, const struct frame_entry *entry)
{
    uint64_t next = rehearsal->registers.pc;
    struct effect effect;
    if (fetch(rehearsal->target->cpu, rehearsal->target->code, &next, &effect) && effect.flow == FLOW_ON &&
        !effect.move_count && !effect.is_partial && next < entry->end)
        rehearsal->registers.pc = next;
}

enum rehearsal_end rehearse(struct rehearsal *rehearsal, struct unwind_target *target, const struct unwind_frame *frame,
                            unsigned path, struct frame_entry *entry)
{
    /* A bit for each forward branch in turn: none, all, and every other one. A backward one would only loop. */
    static const uint64_t branches_taken[REHEARSAL_PATHS] = {0, UINT64_MAX, 0xaaaaaaaaaaaaaaaa, 0x5555555555555555};
    *rehearsal = (struct rehearsal){{view_stack}, target, frame->registers, .is_exact = true};
    if (!frame->interrupted)
        pass_call(rehearsal);
    uint64_t *pc = &rehearsal->registers.pc;
    for (unsigned steps = 0; steps < MAX_STEPS; steps++) {
        struct effect effect;
        if (!fetch(target->cpu, target->code, pc, &effect))
            return REHEARSAL_NOT_CODE;
        for (unsigned i = 0; i < effect.move_count; i++)
            make_move(rehearsal, &effect.moves[i]);
        rehearsal->is_exact &= !effect.is_partial;

        if (effect.flow == FLOW_TRAP)
            break;
        if (effect.flow == FLOW_RETURN ||
            (effect.flow == FLOW_INDIRECT && !(value_of(rehearsal, effect.target, &effect.target) && effect.target)))
            return end_if_sound(rehearsal, REHEARSAL_RETURNS);
        if (effect.flow == FLOW_CALL)
            pass_call(rehearsal);
        bool is_taken = effect.flow == FLOW_BRANCH && effect.target > *pc &&
                        branches_taken[path] >> rehearsal->branch_count++ % 64 & 1;
        if (!is_taken && effect.flow != FLOW_JUMP && effect.flow != FLOW_INDIRECT)
            continue;
        *pc = effect.target;
        if (target->find_rules(target, *pc, entry) == CODE_WITH_RULES) {
            pass_landing_pad(rehearsal, entry);
            return end_if_sound(rehearsal, REHEARSAL_REACHES_RULES);
        }
    }
    return REHEARSAL_LOST;
}
