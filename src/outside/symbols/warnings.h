/* Why the answers about a file may be partial. Starts zeroed. */
#pragma once

#include "outside/support/vector.h"

struct warnings {
    VECTOR(char *) messages; /* each once, and only the first few */
    bool is_out_of_memory;
    int shortage; /* that a look-up met as it opened a further file */
};

/* `warnings` may be NULL. A newline comes before the next step. */
__attribute__((format(printf, 2, 3))) void warnings_add(struct warnings *warnings, const char *format, ...);
void warnings_free(struct warnings *warnings);

/* Passes on whether an allocation succeeded, and remembers if not. */
static inline bool allocated(struct warnings *warnings, bool has_succeeded)
{
    if (!has_succeeded && warnings)
        warnings->is_out_of_memory = true;
    return has_succeeded;
}
