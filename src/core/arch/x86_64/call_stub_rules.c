/* Describes one instruction of a call stub to an unwinder. */
#include "core/arch/x86_64/call_stub_layout.h"
#include "core/arch/x86_64/decode.h"
#include "core/arch/x86_64/writer.h"

enum {
    DW_EH_PE_absptr = 0,
    DW_EH_PE_omit = 0xff,
    DW_CFA_def_cfa = 0x0c,
    DW_CFA_val_expression = 0x16,
    DW_CFA_offset = 0x80,
    DW_OP_const8u = 0x0e,
    DW_OP_minus = 0x1c,
    DW_OP_lit4 = 0x34,
    SP = 7,
    PC = 16,
    WORD = 8,
    MINUS_WORD = 0x78 /* as an SLEB128 */
};

#define PUT_BYTES(writer, ...) x86_put(writer, (uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))

/* Where the program would be without the stub. */
struct standing {
    uintptr_t pc;   /* 0 between a call and its function */
    uint8_t pushed; /* by the stub */
};

static struct standing standing_at(uintptr_t stub, uintptr_t pc)
{
    int32_t to_site;
    struct stub_origin origin;
    memcpy(&to_site, (const void *)(stub + STUB_SITE_AT), sizeof to_site);
    memcpy(&origin, (const void *)(stub + STUB_ORIGIN_AT), sizeof origin);
    if (!to_site || !origin.count || origin.count > JUMP_SIZE || pc <= stub + STUB_WAY_ON_AT)
        return (struct standing){0, pc == stub + STUB_JUMP_AT ? WORD : 0};

    uintptr_t site = stub + (uintptr_t)(intptr_t)to_site;
    uintptr_t first = stub + STUB_WAY_ON_AT + ENDBR64_SIZE;
    struct cursor code = cursor_over((const void *)first, stub + STUB_ORIGIN_AT - first, first);
    struct x86_instruction instruction = {0};
    size_t index = 0;
    while (x86_decode(&code, &instruction) && code.address <= pc && index < origin.count)
        index++;
    /* A displaced call has become a push and a jump. */
    uintptr_t place = site + origin.starts[index];
    bool is_in_call = index == origin.count && !(instruction.kind == X86_JUMP && instruction.target == place);
    return is_in_call ? (struct standing){site + origin.starts[index - 1], WORD} : (struct standing){place, 0};
}

static void put_number(struct x86_writer *writer, uint64_t number, size_t size)
{
    x86_put(writer, &number, size);
}

static void end_record(struct x86_writer *writer, size_t start)
{
    memcpy(writer->bytes + start, &(uint32_t){(uint32_t)(writer->size - start - sizeof(uint32_t))}, sizeof(uint32_t));
}

void call_stub_write_rules(uintptr_t stub, uintptr_t pc, uint8_t rules[CALL_STUB_RULES_SIZE])
{
    struct standing standing = standing_at(stub, pc);
    struct x86_writer writer = x86_writer_over(rules, CALL_STUB_RULES_SIZE, (uintptr_t)rules);
    PUT_BYTES(&writer, 1, DW_EH_PE_absptr, DW_EH_PE_omit, DW_EH_PE_omit);
    size_t common = writer.size + WORD;
    put_number(&writer, writer.address + common, WORD);

    /* As for a signal's frame, the next one's pc is no return address. */
    put_number(&writer, 0, 2 * sizeof(uint32_t));
    PUT_BYTES(&writer, 1, 'z');
    x86_put(&writer, "S", standing.pc != 0);
    PUT_BYTES(&writer, 0, 1, MINUS_WORD, PC, 0);
    end_record(&writer, common);

    size_t entry = writer.size;
    put_number(&writer, 0, sizeof(uint32_t));
    put_number(&writer, writer.size - common, sizeof(uint32_t));
    put_number(&writer, pc, WORD);
    put_number(&writer, 1, WORD);
    PUT_BYTES(&writer, 0);
    if (standing.pc) {
        /* libgcc tells frames apart by their CFA, so this one's is four more than the stack pointer. */
        PUT_BYTES(&writer, DW_CFA_def_cfa, SP, (uint8_t)(standing.pushed + 4));
        PUT_BYTES(&writer, DW_CFA_val_expression, SP, 2, DW_OP_lit4, DW_OP_minus);
        PUT_BYTES(&writer, DW_CFA_val_expression, PC, 1 + WORD, DW_OP_const8u);
        put_number(&writer, standing.pc, WORD);
    } else {
        PUT_BYTES(&writer, DW_CFA_def_cfa, SP, (uint8_t)(standing.pushed + WORD), DW_CFA_offset | PC, 1);
    }
    end_record(&writer, entry);
    put_number(&writer, 0, sizeof(uint32_t));
}
