#include "core/arch/clobber_survey.h"

#include "core/arch/aarch64/operands.h"
#include "core/arch/aarch64/vectors.h"

static uint32_t word_at(const struct clobber_survey *survey, uint64_t address)
{
    struct cursor code = survey->source->code_at(survey->source, address);
    return (uint32_t)cursor_unsigned(&code, A64_SIZE);
}

bool survey_is_plt_stub(const struct clobber_survey *survey, uint64_t address)
{
    uint32_t second =
        word_at(survey, address + (a64_is_landing_pad(word_at(survey, address)) ? 2 * A64_SIZE : A64_SIZE));
    return a64_is_load(second) && a64_field(second, 0, 10) == (A64_IP0 << 5 | A64_IP1);
}

/* The resolver of a thread-local's descriptor keeps every register but x0, and compilers know. */
static bool calls_descriptor(const struct clobber_survey *survey, uint64_t call)
{
    uint64_t start = call - (uint64_t)3 * A64_SIZE;
    uint32_t page = word_at(survey, start);
    uint32_t load = word_at(survey, start + A64_SIZE);
    uint32_t add = word_at(survey, call - A64_SIZE);
    return a64_decode(page, start).kind == A64_ADDRESS && !a64_field(page, 0, 5) && a64_is_load(load) &&
           !a64_field(load, 5, 5) && a64_is_add(add) && !a64_field(add, 0, 10) && a64_offset(load) == a64_offset(add);
}

void survey_function(struct clobber_survey *survey, struct surveyed function)
{
    struct clobbers *clobbers = &survey->clobbers;
    uint32_t before = 0;
    for (uint64_t at = function.start; at - function.start < function.size && !clobbers->is_open; at += A64_SIZE) {
        struct a64_instruction instruction = a64_decode(word_at(survey, at), at);
        struct a64_operands operands = a64_operands_of(instruction.word);
        clobbers->results |= (operands.written & 3) | (operands.written_vectors & 0xff) << A64_FIRST_VECTOR_RESULT |
                             (unsigned)operands.is_scalable << A64_PREDICATE_RESULTS;
        clobbers->reads_stack |= operands.read >> A64_SP;
        if (a64_is_jump_or_branch(&instruction) || instruction.kind == A64_CALL)
            survey_follow(survey, instruction.target);
        else if (instruction.kind == A64_INDIRECT_CALL)
            clobbers->is_open = !calls_descriptor(survey, at);
        else if (instruction.kind == A64_INDIRECT_JUMP && !a64_is_switch(before, &instruction))
            clobbers->results = ALL_RESULTS;
        before = instruction.word;
    }
}

/* A relay keeps them in any case. */
bool code_uses_wide_vectors(struct cursor function)
{
    (void)function;
    return false;
}
