/* Describes one instruction of a call stub to an unwinder. */
#include "core/arch/call_stubs.h"
#include "core/arch/emitter.h"
#include "core/arch/host.h"

enum {
    DW_EH_PE_absptr = 0,
    DW_EH_PE_omit = 0xff,
    DW_CFA_def_cfa = 0x0c,
    DW_CFA_val_expression = 0x16,
    DW_CFA_offset = 0x80,
    DW_OP_const8u = 0x0e,
    DW_OP_minus = 0x1c,
    DW_OP_lit4 = 0x34,
    /* For the address to go on at: the usual column on x86-64, and on AArch64 that of a register with no value. */
    PC = 16,
    WORD = 8,
    MINUS_WORD = 0x78 /* as an SLEB128 */
};

#define PUT_BYTES(writer, ...) emit(writer, (uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))

static void end_record(struct emitter *writer, size_t start)
{
    memcpy(writer->bytes + start, &(uint32_t){(uint32_t)(writer->size - start - sizeof(uint32_t))}, sizeof(uint32_t));
}

void call_stub_write_rules(uintptr_t stub, uintptr_t pc, uint8_t rules[CALL_STUB_RULES_SIZE])
{
    struct stub_standing standing = call_stub_standing(stub, pc);
    struct emitter writer = {.bytes = rules, .capacity = CALL_STUB_RULES_SIZE, .address = (uintptr_t)rules};
    PUT_BYTES(&writer, 1, DW_EH_PE_absptr, DW_EH_PE_omit, DW_EH_PE_omit);
    size_t common = writer.size + WORD;
    emit_number(&writer, writer.address + common, WORD);

    /* As for a signal's frame, the next one's pc is no return address. */
    emit_number(&writer, 0, 2 * sizeof(uint32_t));
    PUT_BYTES(&writer, 1, 'z');
    emit(&writer, "S", standing.pc != 0);
    PUT_BYTES(&writer, 0, 1, MINUS_WORD, standing.pc ? PC : HOST_CPU.link, 0);
    end_record(&writer, common);

    size_t entry = writer.size;
    emit_number(&writer, 0, sizeof(uint32_t));
    emit_number(&writer, writer.size - common, sizeof(uint32_t));
    emit_number(&writer, pc, WORD);
    emit_number(&writer, 1, WORD);
    PUT_BYTES(&writer, 0);
    if (standing.pc) {
        /* libgcc tells frames apart by their CFA, so this one's is four more than the stack pointer. */
        PUT_BYTES(&writer, DW_CFA_def_cfa, HOST_CPU.sp, (uint8_t)(standing.pushed + 4));
        PUT_BYTES(&writer, DW_CFA_val_expression, HOST_CPU.sp, 2, DW_OP_lit4, DW_OP_minus);
        PUT_BYTES(&writer, DW_CFA_val_expression, PC, 1 + WORD, DW_OP_const8u);
        emit_number(&writer, standing.pc, WORD);
    } else if (HOST_CPU.call_pushes) {
        PUT_BYTES(&writer, DW_CFA_def_cfa, HOST_CPU.sp, (uint8_t)(standing.pushed + WORD), DW_CFA_offset | PC, 1);
    } else {
        PUT_BYTES(&writer, DW_CFA_def_cfa, HOST_CPU.sp, 0);
    }
    end_record(&writer, entry);
    emit_number(&writer, 0, sizeof(uint32_t));
}
