/* Between clobbers.c, which goes from function to function, and each CPU's reading of one. */
#pragma once

#include "core/arch/clobbers.h"

enum {
    MAX_SURVEYED = 64
};

struct clobber_survey {
    const struct code_source *source;
    struct clobbers clobbers;
    struct surveyed {
        uint64_t start, size;
    } functions[MAX_SURVEYED];
    size_t count;
};

/* For the target of a direct call or jump. */
void survey_follow(struct clobber_survey *survey, uint64_t target);

/* Each CPU gives these. Some linkers write no unwind tables for the PLT, so its stubs are known by their code. */
void survey_function(struct clobber_survey *survey, struct surveyed function);
bool survey_is_plt_stub(const struct clobber_survey *survey, uint64_t address);
