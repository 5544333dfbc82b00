/* The x86-64 decoder, against Zydis. */
#include "testing.h"
#include "zydis_oracle.h"

#include "core/arch/references.h"
#include "core/arch/x86_64/results.h"
#include "core/base/macros.h"
#include "core/image/own_module.h"

#include <dlfcn.h>
#include <stdlib.h>

static size_t check_all(struct cursor code)
{
    size_t count = 0;
    while (code.left) {
        int length = check_against_zydis(code);
        if (length < 0)
            fail_msg("differs on %016lx", __builtin_bswap64(cursor_unsigned(&code, 8)));
        count += length > 0;
        cursor_take(&code, length > 0 ? (size_t)length : 1);
    }
    return count;
}

static unsigned results_by_zydis(const ZydisDecodedInstruction *instruction, const ZydisDecodedOperand *operands)
{
    const ZydisRegister results[] = {ZYDIS_REGISTER_RAX, ZYDIS_REGISTER_RDX, ZYDIS_REGISTER_ZMM0, ZYDIS_REGISTER_ZMM1};
    unsigned bits = instruction->mnemonic == ZYDIS_MNEMONIC_SYSCALL; /* the kernel's doing */
    for (const ZydisDecodedOperand *operand = operands; operand < operands + instruction->operand_count; operand++)
        for (unsigned i = 0; i < 4; i++)
            if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) &&
                ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value) == results[i])
                bits |= 1U << i;
    return bits;
}

static size_t check_results(struct cursor code)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    size_t count = 0;
    for (struct x86_instruction ours; x86_decode(&code, &ours); count++) {
        ZydisDecodedInstruction theirs;
        ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
        assert_true(ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, ours.bytes, ours.length, &theirs, operands)));
        unsigned expected = ours.vector_prefix == X86_EVEX ? ALL_RESULTS : results_by_zydis(&theirs, operands);
        if (x86_written_results(&ours) != expected)
            fail_msg("differs on %s, opcode %x", ZydisMnemonicGetString(theirs.mnemonic), ours.opcode);
    }
    return count;
}

static size_t check_module(const struct image *image, size_t (*check)(struct cursor code))
{
    size_t count = 0;
    for (const Elf64_Phdr *segment = image->segments; segment < image->segments + image->segment_count; segment++)
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
            count += check(image_bytes_from(image, image->bias + segment->p_vaddr));
    return count;
}

static size_t check_modules(size_t (*check)(struct cursor code))
{
    size_t count = 0;
    struct listed_module module;
    for (const struct link_map *map = own_modules_first(); map; map = map->l_next)
        count += own_module_listed(map, &module) ? check_module(&module.image, check) : 0;
    return count;
}

TEST(every_instruction_of_libc_and_the_other_loaded_modules)
{
    assert_true(check_modules(check_all) > 300000);
}

TEST(result_registers_written_in_those_and_in_libm)
{
    assert_non_null(dlopen("libm.so.6", RTLD_NOW));
    assert_non_null(dlopen("libmvec.so.1", RTLD_NOW));
    assert_true(check_modules(check_results) > 400000);
}

TEST(random_bytes)
{
    static uint8_t bytes[8 << 20];
    unsigned seed = 1;
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = rand_r(&seed) % 8 ? (uint8_t)rand_r(&seed) : 0x0f;
    assert_true(check_all(cursor_over(bytes, sizeof bytes, 0x1000)) > 1000000);
}

/* Each call is sought among targets that lie close, and among ones that lie wide apart. */
static size_t check_search(struct cursor code)
{
    const uint64_t sizes[] = {1, 300, 70000, 5000000};
    size_t count = 0;
    struct x86_instruction call;
    for (struct cursor rest = code; x86_decode(&rest, &call);) {
        if (call.kind != X86_CALL)
            continue;
        uint64_t size = sizes[count++ % LENGTH_OF(sizes)];
        struct reference_search search = {.code = code, .low = call.target - count * 7919 % size, .size = size};
        cursor_take(&search.code, call.address - code.address - LESSER(call.address - code.address, count % 199));
        struct code_reference found = {0};
        while (found.operand != rest.address - sizeof(int32_t))
            assert_true(code_next_far_reference(&search, &found));
        assert_int_equal(found.to, call.target);
    }
    return count;
}

TEST(search_finds_every_call)
{
    assert_true(check_modules(check_search) > 5000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instruction_of_libc_and_the_other_loaded_modules),
        cmocka_unit_test(result_registers_written_in_those_and_in_libm),
        cmocka_unit_test(random_bytes),
        cmocka_unit_test(search_finds_every_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
