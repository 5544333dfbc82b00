#include "core/arch/clobber_survey.h"

void survey_follow(struct clobber_survey *survey, uint64_t target)
{
    for (size_t i = 0; i < survey->count; i++)
        if (target - survey->functions[i].start < survey->functions[i].size)
            return;
    struct cursor function = survey->source->function_at(survey->source, target);
    if (survey_is_plt_stub(survey, target))
        survey->clobbers.is_open = true;
    else if (function.failed || survey->count == MAX_SURVEYED)
        survey->clobbers.results = ALL_RESULTS;
    else
        survey->functions[survey->count++] = (struct surveyed){function.address, function.left};
}

struct clobbers clobbers_of(const struct code_source *source, uint64_t address, size_t size)
{
    struct clobber_survey survey = {.source = source, .functions = {{address, size}}, .count = 1};
    for (size_t i = 0; i < survey.count; i++)
        survey_function(&survey, survey.functions[i]);
    return survey.clobbers;
}
