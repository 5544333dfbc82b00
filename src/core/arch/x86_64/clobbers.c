#include "core/arch/clobber_survey.h"

#include "core/arch/x86_64/results.h"

enum {
    ADD = 0x01,
    MOVE = 0x89,
    SP_TO_FP = 0xe5,
    THROUGH_TABLE = 0x24 /* the ModRM of a jump through indexed memory */
};

static bool decode_at(const struct clobber_survey *survey, uint64_t address, struct x86_instruction *instruction)
{
    struct cursor code = survey->source->code_at(survey->source, address);
    return x86_decode(&code, instruction);
}

/* A landing pad may come before its jump. */
bool survey_is_plt_stub(const struct clobber_survey *survey, uint64_t address)
{
    struct x86_instruction instruction;
    for (int i = 0; i < 2 && decode_at(survey, address, &instruction); i++, address += instruction.length)
        if (x86_is_indirect_jump(&instruction) && instruction.displacement_at)
            return true;
    return false;
}

void survey_function(struct clobber_survey *survey, struct surveyed function)
{
    struct x86_instruction instruction;
    bool follows_add = false;
    for (uint64_t at = function.start; at - function.start < function.size && !survey->clobbers.is_open;
         at += instruction.length) {
        if (!decode_at(survey, at, &instruction)) {
            survey->clobbers.results = ALL_RESULTS;
            return;
        }
        survey->clobbers.results |= x86_written_results(&instruction);
        survey->clobbers.reads_stack |= x86_may_address_stack(&instruction);
        survey->clobbers.reads_stack |=
            instruction.map == 0 && instruction.opcode == MOVE && instruction.modrm == SP_TO_FP;
        bool is_jump = x86_is_indirect_jump(&instruction);
        if (x86_is_branch(&instruction))
            survey_follow(survey, instruction.target);
        else if (instruction.kind == X86_INDIRECT_CALL || (is_jump && instruction.displacement_at))
            survey->clobbers.is_open = true;
        else if (is_jump && !follows_add && instruction.modrm != THROUGH_TABLE) /* not a switch, so a tail call */
            survey->clobbers.results = ALL_RESULTS;
        follows_add = instruction.map == 0 && instruction.opcode == ADD;
    }
}

bool code_uses_wide_vectors(struct cursor function)
{
    for (struct x86_instruction instruction; x86_decode(&function, &instruction);)
        if (instruction.is_wide)
            return true;
    return false;
}
