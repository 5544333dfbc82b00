#include "core/arch/x86_64/results.h"

#include "core/base/macros.h"

/* Where each opcode puts its result. A capital is the same for a byte.
 *   r  ModRM's register      a  rax              v  ModRM's register, a vector
 *   m  ModRM's other one     d  rdx              w  ModRM's other one, a vector
 *   b  both of those         &  rax and rdx      p  as v after a prefix, and else an MMX register
 *   o  the opcode's own      x  o and rax        ?  it depends on more */
static const char one_byte_places[] = "MmRraa..MmRraa.." /* 00 */
                                      "MmRraa..MmRraa.." /* 10 */
                                      "MmRraa..MmRraa.." /* 20 */
                                      "MmRraa.........." /* 30 */
                                      "................" /* 40 */
                                      "........oooooooo" /* 50 */
                                      "...r.....r.r...." /* 60 */
                                      "................" /* 70 */
                                      "??.?..BbMmRrmr.m" /* 80 */
                                      "?xxxxxxxad.....a" /* 90 */
                                      "aa..........aa.." /* a0 */
                                      "OOOOOOOOoooooooo" /* b0 */
                                      "Mm....Mm........" /* c0 */
                                      "MmMm...a.......?" /* d0 */
                                      "....aa......aa.." /* e0 */
                                      "......??......M?" /* f0 */;

static const char two_byte_places[] = ".?rr.a.........." /* 0f 00 */
                                      "vwv.vvv.......?." /* 0f 10 */
                                      "........vwv.??.." /* 0f 20 */
                                      ".&&&............" /* 0f 30 */
                                      "rrrrrrrrrrrrrrrr" /* 0f 40 */
                                      "rvvvvvvvvvvvvvvv" /* 0f 50 */
                                      "pppppppppppppppp" /* 0f 60 */
                                      "p???ppp.....vv??" /* 0f 70 */
                                      "................" /* 0f 80 */
                                      "MMMMMMMMMMMMMMMM" /* 0f 90 */
                                      "..&.mm.....mmm.r" /* 0f a0 */
                                      "??.m..rrr.?mrrrr" /* 0f b0 */
                                      "Bbv.prv?oooooooo" /* 0f c0 */
                                      "ppppppwrpppppppp" /* 0f d0 */
                                      "ppppppp.pppppppp" /* 0f e0 */
                                      "ppppppp.pppppppp" /* 0f f0 */;

enum {
    FIRST_HIGH_BYTE = 4, /* ah, where there is no REX */
    MEMORY = 16
};

static unsigned integer_bit(unsigned number)
{
    return number == 0 ? X86_RAX : number == 2 ? X86_RDX : 0;
}

static unsigned byte_bit(const struct x86_instruction *instruction, unsigned number)
{
    return integer_bit(!instruction->rex && number >= FIRST_HIGH_BYTE ? number - FIRST_HIGH_BYTE : number);
}

static unsigned vector_bit(unsigned number)
{
    return number == 0 ? X86_XMM0 : number == 1 ? X86_XMM1 : 0;
}

static unsigned bits_at(const struct x86_instruction *instruction, int place)
{
    unsigned high = instruction->rex & REX_B ? 8 : 0;
    unsigned first = (instruction->modrm >> 3 & 7U) + (instruction->rex & REX_R ? 8 : 0);
    unsigned other = instruction->modrm >> 6 == 3 ? (instruction->modrm & 7U) + high : MEMORY;
    unsigned own = (instruction->opcode & 7U) + high;
    unsigned named = place == 'o' || place == 'O' || place == 'x'   ? own
                     : place == 'm' || place == 'M' || place == 'w' ? other
                                                                    : first;
    switch (place) {
    case '.':
        return 0;
    case 'a':
        return X86_RAX;
    case 'd':
        return X86_RDX;
    case '&':
        return X86_RAX | X86_RDX;
    case 'x':
        return X86_RAX | integer_bit(named);
    case 'b':
        return integer_bit(first) | integer_bit(other);
    case 'B':
        return byte_bit(instruction, first) | byte_bit(instruction, other);
    case 'p':
        return instruction->prefix ? vector_bit(named) : 0;
    case 'v':
    case 'w':
        return vector_bit(named);
    default:
        return place >= 'a' ? integer_bit(named) : byte_bit(instruction, named);
    }
}

static unsigned one_byte_results(const struct x86_instruction *instruction)
{
    unsigned operation = instruction->modrm >> 3 & 7;
    const char *by_operation = "........";
    switch (instruction->opcode) {
    case 0x80: /* arithmetic with a constant, of which the last is cmp */
        by_operation = "MMMMMMM.";
        break;
    case 0x81:
    case 0x83:
        by_operation = "mmmmmmm.";
        break;
    case 0xf6: /* test, not, neg, and the multiplications and divisions */
        by_operation = "..MMaaaa";
        break;
    case 0xf7:
        by_operation = "..mm&&&&";
        break;
    case 0xff:
        by_operation = "mm......";
        break;
    case 0x90:
        return instruction->rex & REX_B ? X86_RAX : 0;
    case 0xdf: /* fnstsw */
        return instruction->modrm == 0xe0 ? X86_RAX : 0;
    default:
        return bits_at(instruction, one_byte_places[instruction->opcode]);
    }
    return bits_at(instruction, by_operation[operation]);
}

static unsigned two_byte_results(const struct x86_instruction *instruction)
{
    unsigned operation = instruction->modrm >> 3 & 7;
    uint8_t opcode = instruction->opcode;
    bool is_of_masks = instruction->vector_prefix && (opcode >> 4 == 4 || opcode >> 4 == 9);
    if (is_of_masks)
        return bits_at(instruction, opcode == 0x93 ? 'r' : '.');
    switch (opcode) {
    case 0x01: /* xgetbv, rdpkru and rdtscp */
        return bits_at(instruction,
                       instruction->modrm == 0xd0 || instruction->modrm == 0xee || instruction->modrm == 0xf9 ? '&'
                                                                                                              : '.');
    case 0x1e: /* rdssp */
        return bits_at(instruction, operation == 1 && instruction->prefix == 0xf3 ? 'm' : '.');
    case 0x2c: /* conversions to an integer */
    case 0x2d:
        return bits_at(instruction, instruction->prefix >= 0xf2 ? 'r' : '.');
    case 0x71: /* shifts by a constant */
    case 0x72:
    case 0x73:
        return instruction->vector_prefix ? vector_bit(instruction->third)
                                          : bits_at(instruction, instruction->prefix ? 'w' : '.');
    case 0x7e: /* movq and movd */
        return bits_at(instruction, instruction->prefix == 0xf3 ? 'v' : 'm');
    case 0x7f:
        return bits_at(instruction, instruction->prefix ? 'w' : '.');
    case 0xb0: /* cmpxchg */
    case 0xb1:
        return X86_RAX | bits_at(instruction, opcode & 1 ? 'm' : 'M');
    case 0xba: /* bt, bts, btr and btc */
        return bits_at(instruction, ".....mmm"[operation]);
    case 0xc7: /* cmpxchg16b, rdrand and rdseed */
        return bits_at(instruction, ".&....mm"[operation]);
    default:
        return bits_at(instruction, two_byte_places[opcode]);
    }
}

static unsigned results_after_38(const struct x86_instruction *instruction)
{
    switch (instruction->opcode) {
    case 0x0e: /* tests, and masked stores */
    case 0x0f:
    case 0x17:
    case 0x2e:
    case 0x2f:
    case 0x8e:
        return 0;
    case 0x90: /* gathers, which also clear their mask */
    case 0x91:
    case 0x92:
    case 0x93:
        return bits_at(instruction, 'v') | vector_bit(instruction->third);
    case 0xf1: /* crc32, or movbe to memory */
        return bits_at(instruction, instruction->prefix == 0xf2 ? 'r' : '.');
    case 0xf3: /* blsr, blsmsk and blsi */
        return integer_bit(instruction->third);
    case 0xf6: /* mulx, adcx and adox */
        return bits_at(instruction, 'r') | (instruction->vector_prefix ? integer_bit(instruction->third) : 0);
    default:
        return bits_at(instruction, instruction->opcode >= 0xf0 ? 'r' : 'v');
    }
}

static unsigned results_after_3a(const struct x86_instruction *instruction)
{
    uint8_t opcode = instruction->opcode;
    if (opcode >> 2 == 0x60 >> 2) /* string comparisons, which give an index in ecx or a mask in xmm0 */
        return opcode & 1 ? 0 : X86_XMM0;
    bool extracts_element = opcode >> 2 == 0x14 >> 2;
    bool extracts_half = opcode == 0x19 || opcode == 0x1d || opcode == 0x39;
    return bits_at(instruction, extracts_element ? 'm' : extracts_half ? 'w' : opcode == 0xf0 ? 'r' : 'v');
}

unsigned x86_written_results(const struct x86_instruction *instruction)
{
    static unsigned (*const by_map[])(const struct x86_instruction *) = {one_byte_results, two_byte_results,
                                                                         results_after_38, results_after_3a};
    if (instruction->vector_prefix == X86_EVEX || instruction->map >= LENGTH_OF(by_map))
        return ALL_RESULTS;
    return by_map[instruction->map](instruction);
}
