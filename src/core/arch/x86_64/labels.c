#include "core/arch/x86_64/labels.h"

#include "core/arch/x86_64/decode.h"
#include "core/arch/x86_64/jumps.h"

enum {
    /* A cold part lies far from its function, but text or a pointer that is read as a distance leads farther. */
    FARTHEST_CASE = 256 << 20,
    LONGEST_STRAY = 256, /* entries in a row that lead out of the function */
    ADD_NUMBER = 0x05,
    PUSH = 0x50,
    WITH_NUMBER = 0x81,
    STORE_NUMBER = 0xc7,
    MOVE_NUMBER = 0xb8,
    LEA = 0x8d
};

struct search {
    const struct patch_function *function;
    struct cursor body;
    uint32_t labels;
    bool takes_own_label;
};

static uint32_t bit_for(const struct patch_function *function, uint64_t address)
{
    uint64_t offset = address - function->code.address;
    return offset < X86_LABEL_REACH ? 1U << offset : 0;
}

static bool is_inside(const struct patch_function *function, uint64_t address)
{
    return address > function->code.address && address < function->code.address + function->size;
}

/* Its entries count from `origin`. One that holds the function but none of its labels is for tail calls. */
static uint32_t labels_in(const struct patch_function *function, struct cursor table, size_t width, uint64_t origin)
{
    uint32_t labels = 0;
    bool has_label = false;
    bool has_strayed = false; /* into a cold part, or into the next function's table */
    for (size_t strays = 0; strays < LONGEST_STRAY && table.left >= width;) {
        uint64_t target = origin + (uint64_t)cursor_signed(&table, width);
        if (target - function->code.address + FARTHEST_CASE > 2 * (uint64_t)FARTHEST_CASE ||
            (origin ? target >= origin && origin > function->code.address + function->size : !target))
            break;
        has_strayed |= target - function->code.address > function->size;
        /* At worst, a missed jump to the entry counts as a call. */
        labels |= has_strayed && target == function->code.address ? 0 : bit_for(function, target);
        has_label |= is_inside(function, target);
        strays = is_inside(function, target) ? 0 : strays + 1;
    }
    return has_label ? labels : 0;
}

/* What might be the address of a table or a label: in code that cannot move, any number of 32 bits. Otherwise 0. */
static uint64_t address_in(const struct x86_instruction *instruction)
{
    struct cursor bytes = cursor_over(instruction->bytes, instruction->length, 0);
    uint8_t opcode = instruction->opcode;
    if (instruction->map != 0)
        return 0;
    if (opcode == ADD_NUMBER || opcode == WITH_NUMBER || opcode == STORE_NUMBER || (opcode & 0xf8) == MOVE_NUMBER) {
        size_t size =
            (opcode & 0xf8) == MOVE_NUMBER && bytes.left > sizeof(uint64_t) ? sizeof(uint64_t) : sizeof(uint32_t);
        cursor_take(&bytes, bytes.left - size);
        return cursor_unsigned(&bytes, size);
    }
    if (instruction->displacement_at || !instruction->modrm_at)
        return opcode == LEA ? instruction->target : 0;
    unsigned mode = instruction->modrm >> 6;
    cursor_take(&bytes, instruction->modrm_at + 1U);
    bool has_no_base = x86_has_sib(instruction) && (cursor_byte(&bytes) & 7) == NO_BASE && mode == 0;
    return has_no_base || mode == 2 ? cursor_unsigned(&bytes, sizeof(uint32_t)) : 0;
}

/* A table's length is written nowhere, but it ends where the function's next one begins. */
static struct cursor cut_at_next_table(struct cursor table, struct cursor body)
{
    for (struct x86_instruction instruction; x86_decode(&body, &instruction);) {
        uint64_t distance = address_in(&instruction) - table.address;
        table.left = distance && distance < table.left ? distance : table.left;
    }
    return table;
}

static void follow(struct search *search, uint64_t address)
{
    const struct patch_function *function = search->function;
    if (is_inside(function, address)) {
        search->takes_own_label = true;
        search->labels |= bit_for(function, address);
    }
    struct cursor table = function->module->bytes_from(function->module, address);
    search->labels |= labels_in(function, table, sizeof(uint64_t), 0);
    if (labels_in(function, table, sizeof(int32_t), address))
        search->labels |= labels_in(function, cut_at_next_table(table, search->body), sizeof(int32_t), address);
}

/* All but those that come before a push of the prologue, which no compiler puts in a loop. */
static uint32_t any_label(const struct patch_function *function, struct cursor body)
{
    uint32_t first = bit_for(function, body.address + 1);
    for (struct x86_instruction instruction;
         x86_decode(&body, &instruction) && instruction.kind == X86_PLAIN && bit_for(function, body.address);)
        if (instruction.map == 0 && (instruction.opcode & 0xf8) == PUSH)
            first = bit_for(function, instruction.address + 1);
    return ~(first - 1);
}

uint32_t x86_early_labels(const struct patch_function *function, struct cursor body)
{
    struct patch_module *module = function->module;
    if (!module)
        return any_label(function, body);

    struct search search = {.function = function, .body = body};
    struct x86_instruction instruction;
    for (struct cursor rest = body; x86_decode(&rest, &instruction);)
        if (address_in(&instruction))
            follow(&search, address_in(&instruction));
    for (struct cursor rest = body; x86_decode(&rest, &instruction) && rest.address < body.address + JUMP_SIZE;)
        if (module->points_to(module, rest.address))
            search.labels |= bit_for(function, rest.address);
    /* A table may hold the differences from such a label, in any form. */
    return search.labels | (search.takes_own_label ? any_label(function, body) : 0);
}

bool x86_visit_cases(struct cursor function, struct patch_module *module,
                     void (*visit)(uint64_t address, void *context), void *context)
{
    bool has_table = false;
    struct x86_instruction instruction;
    for (struct cursor rest = function; x86_decode(&rest, &instruction);) {
        uint64_t address = address_in(&instruction);
        for (size_t width = sizeof(int32_t); address && width <= sizeof(uint64_t); width *= 2) {
            struct cursor table = module->bytes_from(module, address);
            for (size_t i = 0; table.left >= width; i++) {
                uint64_t target = (width == sizeof(int32_t) ? address : 0) + (uint64_t)cursor_signed(&table, width);
                if (target <= function.address || target >= function.address + function.left)
                    break;
                table = i ? table : cut_at_next_table(table, function);
                has_table = true;
                visit(target, context);
            }
        }
    }
    return has_table;
}
