/* Which functions the user wants traced, and whether each pattern found any. */
#pragma once

#include "outside/support/arena.h"
#include "outside/support/near_names.h"
#include "outside/support/vector.h"
#include "outside/symbols/function_pattern.h"

enum choice_kind {
    CHOOSE_FUNCTIONS,
    CHOOSE_CALLS,
    LEAVE_OUT,
};

struct choice {
    enum choice_kind kind;
    const char *text;
    struct function_pattern pattern;
    bool has_matched, has_module;
    struct near_names near;
};

/* Starts zeroed. */
struct selection {
    VECTOR(struct choice) choices;
    bool is_explicit; /* without -f and --calls, all of the executable and its calls are chosen */
    struct arena arena;
};

/* Borrows `text`. */
enum grapnel_status selection_add(struct selection *selection, enum choice_kind kind, const char *text,
                                  struct grapnel_error *error);
void selection_free(struct selection *selection);

struct candidate {
    const char *module; /* its path: for a library call, of the library */
    bool is_in_executable;
    const char *symbol, *function;
};

/* Whether it could choose any function of that module. */
bool selection_looks_in(struct selection *selection, const char *module, bool is_executable);
bool selection_has_calls(const struct selection *selection);
bool selection_chooses(struct selection *selection, enum choice_kind kind, const struct candidate *candidate);
bool selection_leaves_out(struct selection *selection, const struct candidate *candidate);

/* Offers a name as what the patterns that have matched nothing were meant to be. */
void selection_offer(struct selection *selection, const struct candidate *candidate, bool is_library_call);
bool selection_has_unmatched(const struct selection *selection);
