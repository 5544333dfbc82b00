/* Patterns for the threads that are known and accepted. Starts zeroed. */
#pragma once

#include "outside/analysis/threads/result.h"
#include "outside/symbols/function_pattern.h"

#include <stdio.h>

struct suppression {
    const char *path, *text; /* as the user wrote it */
    size_t line;
    bool is_used;

    unsigned subjects;
    struct pattern whole;
    struct function_pattern function;
};

struct suppressions {
    VECTOR(struct suppression *) rules;
    struct arena arena;
};

/* Adds a file's patterns. Borrows `path`. Free them also after a failure. */
enum grapnel_status suppressions_read(struct suppressions *suppressions, FILE *stream, const char *path,
                                      struct grapnel_error *error);
/* Moves the threads that match from the named sites' counts to `suppressed`. */
void suppressions_apply(struct suppressions *suppressions, struct process *process);
void suppressions_free(struct suppressions *suppressions);
