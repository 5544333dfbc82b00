/* Works out, as the loader would, where each module's references to each override lead. */
#pragma once

#include "outside/analysis/preload/survey.h"

/* Fills in the result's verdicts, once the program has ended. */
void survey_judge(struct survey *survey);
