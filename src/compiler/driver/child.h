/* Runs the compiler for a side job, and keeps what it prints. */
#pragma once

#include "outside/support/vector.h"

#include <grapnel/error.h>

/* A command line. The words are borrowed; release it with words_free. */
struct words {
    VECTOR(const char *) list;
    bool is_short; /* memory ran out */
};

#define WORDS_ADD(words, ...) words_add_all(words, (const char *const[]){__VA_ARGS__, NULL})
void words_add_all(struct words *words, const char *const *added);
void words_free(struct words *words);
/* Replaces this process. */
enum grapnel_status words_exec(struct words *words, struct grapnel_error *error);

/* What the command writes to `stream` goes to a nameless file, `*output`, which stays open across exec. The caller
 * closes it, also on failure. */
enum grapnel_status child_run(struct words *command, int stream, int *output, bool *has_succeeded,
                              struct grapnel_error *error);
/* The same, as text to be freed. NULL if there is none. */
enum grapnel_status child_read(struct words *command, int stream, char **text, struct grapnel_error *error);
