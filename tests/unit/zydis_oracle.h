/* Holds our x86-64 decoder to Zydis. */
#pragma once

#include "core/arch/x86_64/decode.h"

#include <Zydis/Zydis.h>

/* Skimming takes the decoder's steps, and passes nothing that it was asked to stop at. */
static inline bool skims_as_decoded(struct cursor code, bool is_decoded, const struct x86_instruction *instruction)
{
    struct cursor skimmed = code;
    struct cursor wary = code;
    x86_skim(&skimmed, code.address + X86_MAX_LENGTH, 0, 0);
    if (skimmed.address == code.address)
        return true;
    if (!is_decoded || skimmed.address - code.address != instruction->length || x86_is_indirect_jump(instruction))
        return false;
    x86_skim(&wary, code.address + X86_MAX_LENGTH, instruction->target, 1);
    return !x86_is_branch(instruction) || wary.address == code.address;
}

/* The length of the instruction; 0 if Zydis finds none, where ours may say anything; -1 if the two differ. */
static inline int check_against_zydis(struct cursor code)
{
    ZydisDecoder decoder;
    ZydisDecodedInstruction theirs;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    struct cursor rest = code;
    struct x86_instruction ours;
    bool is_decoded = x86_decode(&rest, &ours);
    if (!skims_as_decoded(code, is_decoded, &ours))
        return -1;
    /* Knights Corner's encodings never ran on any other processor. */
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code.data, code.left, &theirs)) ||
        theirs.encoding == ZYDIS_INSTRUCTION_ENCODING_MVEX || theirs.meta.isa_ext == ZYDIS_ISA_EXT_KNC ||
        theirs.meta.isa_ext == ZYDIS_ISA_EXT_KNCV || theirs.meta.isa_ext == ZYDIS_ISA_EXT_KNCE)
        return 0;

    bool is_branch = theirs.raw.imm[0].is_relative;
    bool is_rip_relative = theirs.raw.disp.size && (theirs.attributes & ZYDIS_ATTRIB_HAS_MODRM) &&
                           theirs.raw.modrm.mod == 0 && theirs.raw.modrm.rm == 5;
    uint64_t distance = is_branch ? theirs.raw.imm[0].value.u : (uint64_t)theirs.raw.disp.value;
    bool is_call = theirs.meta.category == ZYDIS_CATEGORY_CALL;
    bool agrees = is_decoded && ours.length == theirs.length && x86_is_branch(&ours) == is_branch &&
                  ours.displacement_at == (is_rip_relative ? theirs.raw.disp.offset : 0) &&
                  (!(is_branch || is_rip_relative) || ours.target == code.address + theirs.length + distance) &&
                  (ours.kind == X86_CALL || ours.kind == X86_INDIRECT_CALL) == is_call;
    return agrees ? theirs.length : -1;
}
