/* Explains each program image that the library was not loaded into. */
#pragma once

#include "outside/analysis/preload/survey.h"

struct absences {
    struct preload_result *result;
    const char *preload; /* as LD_PRELOAD names the library */
    bool is_hopeless;    /* it could load nowhere, and the result says why */
    path_list failed;    /* programs that the loader may have given up on */
};

/* As expected_rows_take. */
void absences_take_rows(struct absences *absences, struct recording *recording, const uint32_t *last_serial);

/* Once the program has ended. `program` is the command's path. */
void absences_finish(struct absences *absences, const struct survey *survey, const char *program);
