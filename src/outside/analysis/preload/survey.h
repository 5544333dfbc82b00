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
    VECTOR(struct binary *) put_off; /* to be read while the program runs */
    size_t caught_up, answers;
    bool is_starting;
};

/* Begins on the file of a program that is being loaded. */
void survey_expect(struct survey *survey, const char *program);

/* Answers all that are waiting; false if none was. Here and below, a lack of memory is noted in the result. */
bool survey_answer(struct survey *survey, struct recording *recording);

static inline bool survey_is_behind(const struct survey *survey)
{
    return survey->caught_up < survey->put_off.count;
}

/* These read one, or all, of the files that were put off. */
void survey_read_next(struct survey *survey);
void survey_catch_up(struct survey *survey);

void survey_free(struct survey *survey);
