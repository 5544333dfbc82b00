#include "outside/target/kernel/orc.h"

#include "core/base/macros.h"
#include "outside/target/kernel/address_space.h"

enum dwarf_register {
    RAX,
    RDX,
    RCX,
    RBX,
    RSI,
    RDI,
    RBP,
    RSP,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15
};

/* What an entry's offsets count from. */
enum orc_base {
    BASE_UNDEFINED,
    BASE_CALLER_SP,
    BASE_DX,
    BASE_DI,
    BASE_BP,
    BASE_SP,
    BASE_R10,
    BASE_R13,
    BASE_BP_INDIRECT,
    BASE_SP_INDIRECT,
};

/* What lies at the caller's stack pointer. Numbered as since Linux 6.4. */
enum orc_kind {
    KIND_UNDEFINED,
    KIND_END_OF_STACK,
    KIND_CALL,
    KIND_ALL_REGISTERS,
    KIND_INTERRUPT_FRAME, /* only what the CPU pushed */
};

enum {
    ENTRY_SIZE = 6,
    PT_REGS_SIZE = 21 * 8,
    INTERRUPT_FRAME_SIZE = 5 * 8,
};

struct orc_entry {
    int64_t sp_offset, bp_offset;
    unsigned sp_base, bp_base, kind;
    bool caller_was_interrupted;
};

static const struct orc_entry at_function_entry = {.sp_offset = 8, .sp_base = BASE_SP, .kind = KIND_CALL};
static const struct orc_entry by_frame_pointer = {
    .sp_offset = 16, .bp_offset = -16, .sp_base = BASE_BP, .bp_base = BASE_CALLER_SP, .kind = KIND_CALL};

static void decode_flags(enum orc_format format, unsigned flags, struct orc_entry *entry)
{
    if (format == ORC_SINCE_6_4) {
        entry->kind = flags & 7;
        entry->caller_was_interrupted = flags & 8;
    } else if (entry->sp_base == BASE_UNDEFINED) {
        entry->kind = flags >> 2 ? KIND_END_OF_STACK : KIND_UNDEFINED;
    } else {
        entry->kind = KIND_CALL + (flags & 3);
        entry->caller_was_interrupted = entry->kind != KIND_CALL;
    }
}

/* Each address is stored as its distance from its own slot. The search reads only the pages that it visits. */
static bool find_entry(struct memory *memory, enum orc_format format, const struct orc_table *table, uint64_t address,
                       struct orc_entry *entry)
{
    uint64_t low = 0;
    for (uint64_t high = table->count; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        uint64_t slot = table->addresses + 4 * middle;
        struct cursor distance = memory_cursor(memory, slot, 4);
        if (slot + (uint64_t)cursor_signed(&distance, 4) <= address)
            low = middle + 1;
        else
            high = middle;
        if (distance.failed)
            return false;
    }
    *entry = (struct orc_entry){0};
    if (!low)
        return true;
    struct cursor bytes = memory_cursor(memory, table->entries + ENTRY_SIZE * (low - 1), ENTRY_SIZE);
    entry->sp_offset = cursor_signed(&bytes, 2);
    entry->bp_offset = cursor_signed(&bytes, 2);
    unsigned bases = cursor_byte(&bytes);
    entry->sp_base = bases & 15;
    entry->bp_base = bases >> 4;
    decode_flags(format, cursor_byte(&bytes), entry);
    return !bytes.failed;
}

enum orc_format orc_format_of(struct memory *memory, const struct orc_table *table, uint64_t function)
{
    for (enum orc_format format = ORC_BEFORE_6_4; format <= ORC_SINCE_6_4; format++) {
        struct orc_entry entry;
        if (find_entry(memory, format, table, function, &entry) && entry.kind == at_function_entry.kind &&
            entry.sp_base == at_function_entry.sp_base && entry.sp_offset == at_function_entry.sp_offset)
            return format;
    }
    return ORC_UNKNOWN;
}

static void read_interrupt_frame(struct cursor *saved, struct registers *registers)
{
    registers->pc = cursor_unsigned(saved, 8);
    cursor_take(saved, 16); /* cs and the flags */
    registers_set(registers, RSP, cursor_unsigned(saved, 8));
}

static struct registers registers_from_pt_regs(struct cursor *saved)
{
    static const uint8_t order[] = {R15, R14, R13, R12, RBP, RBX, R11, R10, R9, R8, RAX, RCX, RDX, RSI, RDI};
    struct registers registers = {0};
    for (size_t i = 0; i < LENGTH_OF(order); i++)
        registers_set(&registers, order[i], cursor_unsigned(saved, 8));
    cursor_take(saved, 8); /* the system call's number, or an error code */
    read_interrupt_frame(saved, &registers);
    return registers;
}

static enum step_result find_caller_sp(struct memory *memory, const struct orc_entry *entry,
                                       const struct registers *registers, uint64_t *sp)
{
    static const uint8_t register_of[] = {
        [BASE_DX] = RDX,  [BASE_DI] = RDI,  [BASE_BP] = RBP,          [BASE_SP] = RSP,
        [BASE_R10] = R10, [BASE_R13] = R13, [BASE_BP_INDIRECT] = RBP, [BASE_SP_INDIRECT] = RSP,
    };
    if (entry->sp_base < BASE_DX || entry->sp_base >= LENGTH_OF(register_of))
        return STEP_BAD_RULES;
    if (!registers_know(registers, register_of[entry->sp_base]))
        return STEP_NEEDS_REGISTER;
    uint64_t base = registers->value[register_of[entry->sp_base]];
    uint64_t offset = (uint64_t)entry->sp_offset;
    /* On an interrupt stack, the first word leads back to the stack that was left. */
    *sp = entry->sp_base == BASE_SP_INDIRECT   ? pointer_at(memory, base) + offset
          : entry->sp_base == BASE_BP_INDIRECT ? pointer_at(memory, base + offset)
                                               : base + offset;
    return is_kernel_address(*sp) ? STEP_OK : STEP_BAD_STACK;
}

static enum step_result read_caller(struct memory *memory, const struct orc_entry *entry, uint64_t sp,
                                    struct registers *registers)
{
    struct cursor saved;
    if (entry->kind == KIND_CALL) {
        saved = memory_cursor(memory, sp - 8, 8);
        registers->pc = cursor_unsigned(&saved, 8);
        registers->known &= 1 << RBP;
        registers_set(registers, RSP, sp);
    } else if (entry->kind == KIND_ALL_REGISTERS) {
        saved = memory_cursor(memory, sp, PT_REGS_SIZE);
        *registers = registers_from_pt_regs(&saved);
    } else if (entry->kind == KIND_INTERRUPT_FRAME) {
        saved = memory_cursor(memory, sp, INTERRUPT_FRAME_SIZE);
        read_interrupt_frame(&saved, registers);
    } else {
        return STEP_BAD_RULES;
    }
    return saved.failed ? STEP_BAD_STACK : STEP_OK;
}

static enum step_result apply(struct memory *memory, const struct orc_entry *entry, struct unwind_frame *frame)
{
    if (entry->kind == KIND_UNDEFINED || entry->kind == KIND_END_OF_STACK)
        return entry->kind == KIND_UNDEFINED ? STEP_NO_RULES : STEP_OUTERMOST;
    const struct registers *callee = &frame->registers;
    struct registers caller = *callee;
    uint64_t sp = 0;
    enum step_result result = find_caller_sp(memory, entry, callee, &sp);
    if (result != STEP_OK || (result = read_caller(memory, entry, sp, &caller)) != STEP_OK)
        return result;
    if (entry->bp_base != BASE_UNDEFINED) {
        uint64_t base = entry->bp_base == BASE_CALLER_SP ? sp : callee->value[RBP];
        registers_set(&caller, RBP, pointer_at(memory, base + (uint64_t)entry->bp_offset));
    }

    /* A call through a null pointer is interrupted at a user address too, but on a kernel stack. */
    if (entry->kind != KIND_CALL && !is_kernel_address(caller.pc) && !is_kernel_address(caller.value[RSP]))
        return STEP_OUTERMOST;
    if (entry->kind == KIND_CALL && caller.pc < KERNEL_MAP_START)
        return caller.pc ? STEP_BAD_STACK : STEP_NULL_RETURN;
    if (caller.pc == callee->pc && caller.value[RSP] == callee->value[RSP])
        return STEP_BAD_STACK;
    *frame = (struct unwind_frame){caller, entry->caller_was_interrupted};
    return STEP_OK;
}

bool orc_covers(struct memory *memory, enum orc_format format, const struct orc_table *table, uint64_t address)
{
    struct orc_entry entry;
    return format != ORC_UNKNOWN && find_entry(memory, format, table, address, &entry) && entry.kind != KIND_UNDEFINED;
}

enum step_result orc_step_from_entry(struct memory *memory, struct unwind_frame *frame)
{
    return apply(memory, &at_function_entry, frame);
}

enum step_result orc_step(struct memory *memory, enum orc_format format, const struct orc_table *table,
                          struct unwind_frame *frame)
{
    /* Only a call through a bad pointer leads outside the kernel's code, and it faults at once. */
    if (frame->registers.pc < KERNEL_MAP_START)
        return orc_step_from_entry(memory, frame);
    if (!table->count || format == ORC_UNKNOWN)
        return apply(memory, &by_frame_pointer, frame) == STEP_OK ? STEP_OK : STEP_NO_RULES;
    struct orc_entry entry;
    return find_entry(memory, format, table, unwind_lookup_address(frame), &entry) ? apply(memory, &entry, frame)
                                                                                   : STEP_BAD_RULES;
}
