/* Answers the agents' requests while the program runs, and keeps what they tell. The program can write anything into a
 * request, so each is copied and checked. */
#pragma once

#include "core/base/pattern.h"
#include "outside/analysis/preload/scope.h"

/* Start with the first three fields set. */
struct survey {
    struct library *library;
    struct preload_result *result;
    const struct pattern *except; /* names of overrides and paths of modules to leave unforced; may be NULL */
    struct module_set modules;
    struct table binaries; /* by their module */
    struct load_tree tree;
};

/* Answers all that are waiting. A lack of memory is noted in the result. */
void survey_answer(struct survey *survey, struct recording *recording);
void survey_free(struct survey *survey);
