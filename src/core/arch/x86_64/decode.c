#include "core/arch/x86_64/decode.h"

#include "core/base/macros.h"

/* What follows each opcode:
 *   .  nothing               m  ModRM                  x  invalid
 *   b  8 bits                B  ModRM and 8 bits       p  it is a prefix
 *   w  16 bits               W  ModRM and 16 bits      r  it is a REX prefix
 *   z  16 or 32 bits         Z  ModRM and z            *  it leads to another map
 *   v  16, 32 or 64 bits     t  ModRM, and b for TEST  c  a ModRM that always names registers
 *   o  an address            T  ModRM, and z for TEST  j  an 8-bit distance
 *   e  24 bits               D  ModRM and 32 bits      J  a 32-bit distance */
static const uint8_t one_byte_forms[] = "mmmmbzxxmmmmbzx*" /* 00 */
                                        "mmmmbzxxmmmmbzxx" /* 10 */
                                        "mmmmbzpxmmmmbzpx" /* 20 */
                                        "mmmmbzpxmmmmbzpx" /* 30 */
                                        "rrrrrrrrrrrrrrrr" /* 40 */
                                        "................" /* 50 */
                                        "xx*mppppzZbB...." /* 60 */
                                        "jjjjjjjjjjjjjjjj" /* 70 */
                                        "BZxBmmmmmmmmmmm*" /* 80 */
                                        "..........x....." /* 90 */
                                        "oooo....bz......" /* a0 */
                                        "bbbbbbbbvvvvvvvv" /* b0 */
                                        "BBw.**BZe.w..bx." /* c0 */
                                        "mmmmxxx.mmmmmmmm" /* d0 */
                                        "jjjjbbbbJJxj...." /* e0 */
                                        "p.pp..tT......mm" /* f0 */;

static const uint8_t two_byte_forms[] = "mmmmx.....x.xm.B" /* 0f 00 */
                                        "mmmmmmmmmmmmmmmm" /* 0f 10 */
                                        "ccccxxxxmmmmmmmm" /* 0f 20 */
                                        "......x.*x*xxxxx" /* 0f 30 */
                                        "mmmmmmmmmmmmmmmm" /* 0f 40 */
                                        "mmmmmmmmmmmmmmmm" /* 0f 50 */
                                        "mmmmmmmmmmmmmmmm" /* 0f 60 */
                                        "BBBBmmm.mmxxmmmm" /* 0f 70 */
                                        "JJJJJJJJJJJJJJJJ" /* 0f 80 */
                                        "mmmmmmmmmmmmmmmm" /* 0f 90 */
                                        "...mBmmm...mBmmm" /* 0f a0 */
                                        "mmmmmmmmmmBmmmmm" /* 0f b0 */
                                        "mmBmBBBm........" /* 0f c0 */
                                        "mmmmmmmmmmmmmmmm" /* 0f d0 */
                                        "mmmmmmmmmmmmmmmm" /* 0f e0 */
                                        "mmmmmmmmmmmmmmmm" /* 0f f0 */;

/* Numbered as VEX, EVEX and XOP number them. */
enum map {
    MAP_ONE_BYTE,
    MAP_0F,
    MAP_0F38,
    MAP_0F3A,
    MAP_FP16 = 5,
    MAP_FP16_MORE,
    MAP_XOP_8 = 8,
    MAP_XOP_9,
    MAP_XOP_A,
};

enum {
    ESCAPE = 0x0f,
    XOP = 0x8f,
    VEX_SHORT = 0xc5
};
enum {
    OPERAND_SIZE = 0x66,
    ADDRESS_SIZE = 0x67,
    REPNE = 0xf2,
    REP = 0xf3
};

struct decoder {
    struct cursor code;
    bool short_operand, short_address;
    uint8_t repeat, rex, map, opcode, modrm;
    uint8_t vector_prefix, vector_fields; /* the second: the byte that ends in the third operand and the prefix */
};

static void read_prefixes(struct decoder *decoder)
{
    for (;;) {
        uint8_t byte = cursor_byte(&decoder->code);
        int form = one_byte_forms[byte];
        if (form != 'p' && form != 'r') {
            decoder->opcode = byte;
            return;
        }
        decoder->rex = form == 'r' ? byte : 0; /* REX counts only if it comes last */
        decoder->short_operand |= byte == OPERAND_SIZE;
        decoder->short_address |= byte == ADDRESS_SIZE;
        if (byte == REP || byte == REPNE)
            decoder->repeat = byte;
    }
}

/* Follows an escape or a vector prefix to the real opcode. */
static void read_map(struct decoder *decoder)
{
    struct cursor *code = &decoder->code;
    uint8_t lead = decoder->opcode;
    if (one_byte_forms[lead] != '*' || (lead == XOP && code->left && (code->data[0] & 0x1f) < MAP_XOP_8))
        return;
    uint8_t second = cursor_byte(code);
    if (lead == ESCAPE) {
        bool is_longer = two_byte_forms[second] == '*';
        decoder->map = !is_longer ? MAP_0F : second == 0x38 ? MAP_0F38 : MAP_0F3A;
        decoder->opcode = is_longer ? cursor_byte(code) : second;
        return;
    }
    decoder->vector_prefix = lead;
    decoder->vector_fields = lead == VEX_SHORT || !code->left ? second : code->data[0];
    decoder->rex = (uint8_t)(~second >> 5 & (lead == VEX_SHORT ? REX_R : REX_R | REX_B));
    decoder->map = lead == VEX_SHORT ? MAP_0F : second & (lead == X86_EVEX ? 7 : 0x1f);
    cursor_take(code, lead == X86_EVEX ? 2 : lead != VEX_SHORT);
    decoder->opcode = cursor_byte(code);
}

static int form_of(const struct decoder *decoder)
{
    int form = (decoder->map == MAP_ONE_BYTE ? one_byte_forms : two_byte_forms)[decoder->opcode];
    switch (decoder->map) {
    case MAP_ONE_BYTE:
        return decoder->vector_prefix ? 'x' : form == '*' ? 'm' : form;
    case MAP_0F:
        if (decoder->vector_prefix) /* only vzeroupper and vzeroall lack a ModRM */
            return form == 'B' || decoder->opcode == 0x77 ? form : 'm';
        /* SSE4a's extrq and insertq */
        return decoder->opcode == 0x78 && (decoder->short_operand || decoder->repeat == REPNE) ? 'W' : form;
    case MAP_0F38:
    case MAP_FP16:
    case MAP_FP16_MORE:
    case MAP_XOP_9:
        return 'm';
    case MAP_0F3A:
    case MAP_XOP_8:
        return 'B';
    case MAP_XOP_A:
        return 'D';
    default:
        return 'x';
    }
}

static size_t displacement_size(unsigned mode, unsigned base)
{
    return (mode == 1) + 4U * ((mode == 2) | ((mode == 0) & (base == NO_BASE)));
}

/* Returns where a RIP-relative displacement is, or NULL. */
static const uint8_t *read_modrm(struct decoder *decoder)
{
    decoder->modrm = cursor_byte(&decoder->code);
    unsigned mode = decoder->modrm >> 6;
    unsigned operand = decoder->modrm & 7;
    if (mode == REGISTERS)
        return NULL;
    unsigned base = operand == HAS_SIB ? cursor_byte(&decoder->code) & 7 : operand;
    const uint8_t *displacement = cursor_take(&decoder->code, displacement_size(mode, base));
    return mode == 0 && operand == NO_BASE ? displacement : NULL;
}

static unsigned modrm_operation(const struct decoder *decoder)
{
    return decoder->modrm >> 3 & 7;
}

static size_t immediate_size(const struct decoder *decoder, int form)
{
    bool is_wide = decoder->rex & REX_W;
    size_t by_operand = decoder->short_operand && !is_wide ? 2 : 4;
    bool is_test = modrm_operation(decoder) < 2;
    switch (form) {
    case 'b':
    case 'B':
    case 'c':
    case 'j':
        return 1;
    case 'w':
    case 'W':
        return 2;
    case 'e':
        return 3;
    case 'D':
    case 'J':
        return 4;
    case 'z':
    case 'Z':
        return by_operand;
    case 'v':
        return is_wide ? 8 : by_operand;
    case 'o':
        return decoder->short_address ? 4 : 8;
    case 't':
        return is_test;
    case 'T':
        return is_test ? by_operand : 0;
    default:
        return 0;
    }
}

static enum x86_kind one_byte_kind(const struct decoder *decoder, int form)
{
    unsigned operation = modrm_operation(decoder);
    switch (decoder->opcode) {
    case 0x90: /* with REX.B it exchanges r8, and with REP it is pause */
        return decoder->rex & REX_B || decoder->repeat ? X86_PLAIN : X86_PADDING;
    case 0xcc:
        return X86_PADDING;
    case 0xe8:
        return X86_CALL;
    case 0xe9:
    case 0xeb:
        return X86_JUMP;
    case 0xc2: /* the returns, and hlt */
    case 0xc3:
    case 0xca:
    case 0xcb:
    case 0xcf:
    case 0xf4:
        return X86_END;
    case 0xc7: /* xbegin */
        return decoder->modrm == 0xf8 ? X86_OTHER_BRANCH : X86_PLAIN;
    case 0xff:
        return operation == 2 || operation == 3   ? X86_INDIRECT_CALL
               : operation == 4 || operation == 5 ? X86_END
                                                  : X86_PLAIN;
    default:
        return form != 'j' ? X86_PLAIN : decoder->opcode < 0x80 ? X86_BRANCH : X86_OTHER_BRANCH;
    }
}

static enum x86_kind kind_of(const struct decoder *decoder, int form)
{
    if (decoder->vector_prefix || decoder->map > MAP_0F)
        return X86_PLAIN;
    if (decoder->map == MAP_ONE_BYTE)
        return one_byte_kind(decoder, form);
    if (form == 'J')
        return X86_BRANCH;
    return decoder->opcode == 0x1f ? X86_PADDING : decoder->opcode == 0x0b ? X86_END : X86_PLAIN;
}

static uint8_t prefix_of(const struct decoder *decoder)
{
    static const uint8_t implied[] = {0, OPERAND_SIZE, REP, REPNE};
    if (decoder->vector_prefix)
        return implied[decoder->vector_fields & 3];
    return decoder->repeat ? decoder->repeat : decoder->short_operand ? OPERAND_SIZE : 0;
}

bool x86_decode(struct cursor *code, struct x86_instruction *instruction)
{
    struct decoder decoder = {.code = *code};
    if (decoder.code.left > X86_MAX_LENGTH)
        decoder.code.left = X86_MAX_LENGTH;
    read_prefixes(&decoder);
    read_map(&decoder);
    int form = form_of(&decoder);
    bool has_modrm = form == 'm' || form == 't' || (form >= 'A' && form <= 'Z' && form != 'J');
    uint8_t modrm_at = (uint8_t)(decoder.code.address - code->address);
    const uint8_t *displacement = has_modrm ? read_modrm(&decoder) : NULL;
    size_t size = immediate_size(&decoder, form);
    struct cursor immediate = cursor_split(&decoder.code, size);
    if (form == 'x' || decoder.code.failed)
        return false;

    *instruction = (struct x86_instruction){
        .address = code->address,
        .bytes = code->data,
        .length = (uint8_t)(decoder.code.address - code->address),
        .kind = (uint8_t)kind_of(&decoder, form),
        .map = decoder.map,
        .opcode = decoder.opcode,
        .modrm = decoder.modrm,
        .modrm_at = has_modrm ? modrm_at : 0,
        .rex = decoder.rex,
        .prefix = prefix_of(&decoder),
        .vector_prefix = decoder.vector_prefix,
        .is_wide = decoder.vector_prefix == X86_EVEX || (decoder.vector_fields & 4),
        .third = ~decoder.vector_fields >> 3 & 0xf,
    };
    if (displacement) {
        struct cursor field = cursor_over(displacement, 4, 0);
        instruction->displacement_at = (uint8_t)(displacement - code->data);
        instruction->target = decoder.code.address + (uint64_t)cursor_signed(&field, 4);
    } else if (x86_is_branch(instruction)) {
        instruction->target = decoder.code.address + (uint64_t)(size == 1   ? cursor_signed(&immediate, 1)
                                                                : size == 2 ? cursor_signed(&immediate, 2)
                                                                            : cursor_signed(&immediate, 4));
    }
    cursor_take(code, instruction->length);
    return true;
}

/* Of an instruction with no prefix but REX, and a common form, from its first eight bytes; otherwise 0. It has no
 * branches, as they could not be predicted. */
static size_t common_length(uint64_t bytes)
{
    static const struct {
        uint8_t is_common, has_modrm, immediate, if_wide;
    } shapes[128] = {
        ['.'] = {1, 0, 0, 0}, ['b'] = {1, 0, 1, 0}, ['j'] = {1, 0, 1, 0}, ['z'] = {1, 0, 4, 0}, ['J'] = {1, 0, 4, 0},
        ['v'] = {1, 0, 4, 4}, ['m'] = {1, 1, 0, 0}, ['B'] = {1, 1, 1, 0}, ['Z'] = {1, 1, 4, 0}};
    const uint64_t indirect_jump = 0x20ff;
    const uint64_t of_opcode_and_operation = 0x30ff;
    size_t has_rex = (bytes & 0xf0) == 0x40;
    size_t is_wide = (bytes & 0xf8) == (0x40 | REX_W);
    bytes >>= 8 * has_rex;
    size_t is_wanted = (bytes & of_opcode_and_operation) == indirect_jump;
    size_t has_escape = (uint8_t)bytes == ESCAPE;
    bytes >>= 8 * has_escape;
    int form = (has_escape ? two_byte_forms : one_byte_forms)[(uint8_t)bytes];
    unsigned mode = bytes >> 14 & 3;
    size_t has_sib = (mode != REGISTERS) & ((bytes >> 8 & 7) == HAS_SIB);
    size_t operand = 1 + has_sib + displacement_size(mode, bytes >> (8 + 8 * has_sib) & 7);
    size_t length = has_rex + has_escape + 1 + shapes[form].immediate + (shapes[form].if_wide & -is_wide) +
                    (operand & -(size_t)shapes[form].has_modrm);
    return shapes[form].is_common > is_wanted ? length : 0;
}

void x86_skim(struct cursor *code, uint64_t end, uint64_t low, uint64_t size)
{
    size_t limit = end > code->address ? LESSER(code->left, end - code->address) : 0;
    size_t at = 0;
    for (size_t length; at + X86_MAX_LENGTH <= limit; at += length) {
        uint64_t bytes;
        memcpy(&bytes, code->data + at, sizeof bytes);
        if (!(length = common_length(bytes)))
            break;
        /* A branch ends in its distance. */
        int32_t distance;
        memcpy(&distance, code->data + GREATER(at + length, sizeof distance) - sizeof distance, sizeof distance);
        uint64_t origin = code->address + at + length - low;
        if (origin + (uint64_t)distance < size || origin + (uint64_t)(int8_t)code->data[at + length - 1] < size)
            break;
    }
    cursor_take(code, at);
}
