#include "outside/analysis/trace/selection.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/text.h"
#include "outside/support/near_text.h"

#include <string.h>

enum grapnel_status selection_add(struct selection *selection, enum choice_kind kind, const char *text,
                                  struct grapnel_error *error)
{
    if (!VECTOR_ADD(&selection->choices, (struct choice){.kind = kind, .text = text}))
        return FAIL_NO_MEMORY(error);
    selection->is_explicit |= kind != LEAVE_OUT;
    return function_pattern_compile(&selection->choices.items[selection->choices.count - 1].pattern, text, error);
}

void selection_free(struct selection *selection)
{
    VECTOR_FOR_EACH (choice, &selection->choices)
        function_pattern_free(&choice->pattern);
    free(selection->choices.items);
    arena_free(&selection->arena);
}

static bool allows_module(struct choice *choice, const char *module, bool is_executable)
{
    bool allows = choice->pattern.module_text ? function_pattern_allows_module(&choice->pattern, module)
                                              : is_executable || choice->kind != CHOOSE_FUNCTIONS;
    choice->has_module |= allows;
    return allows;
}

bool selection_looks_in(struct selection *selection, const char *module, bool is_executable)
{
    bool looks = !selection->is_explicit && is_executable;
    VECTOR_FOR_EACH (choice, &selection->choices)
        looks |= choice->kind == CHOOSE_FUNCTIONS && allows_module(choice, module, is_executable);
    return looks;
}

bool selection_has_calls(const struct selection *selection)
{
    VECTOR_FOR_EACH (choice, &selection->choices)
        if (choice->kind == CHOOSE_CALLS)
            return true;
    return !selection->is_explicit;
}

static bool any_matches(struct selection *selection, enum choice_kind kind, const struct candidate *candidate)
{
    bool has_match = false;
    VECTOR_FOR_EACH (choice, &selection->choices)
        if (choice->kind == kind && !(has_match && choice->has_matched) &&
            function_pattern_matches(&choice->pattern, candidate->symbol, candidate->function) &&
            allows_module(choice, candidate->module, candidate->is_in_executable))
            has_match = choice->has_matched = true;
    return has_match;
}

bool selection_chooses(struct selection *selection, enum choice_kind kind, const struct candidate *candidate)
{
    return selection->is_explicit ? any_matches(selection, kind, candidate)
                                  : kind == CHOOSE_CALLS || candidate->is_in_executable;
}

bool selection_leaves_out(struct selection *selection, const struct candidate *candidate)
{
    return any_matches(selection, LEAVE_OUT, candidate);
}

static void offer_to(struct choice *choice, struct arena *arena, const struct candidate *candidate,
                     bool is_library_call)
{
    /* A report shows the parameters of overloads, but a pattern is not tried on those. */
    const char *typed = choice->pattern.name.text;
    const char *expression = text_after(typed, "re:");
    char wanted[128];
    struct text text = TEXT_IN(wanted);
    text_add_bytes(&text, expression ? expression : typed,
                   expression || *typed == '(' ? SIZE_MAX : strcspn(typed, "("));
    size_t distance = near_text_distance(wanted, candidate->function);
    if (!near_names_would_keep(&choice->near, distance))
        return;
    /* It is named in the way that would choose it. */
    const char *file_name = text_file_name(candidate->module);
    bool needs_module = !is_library_call && !candidate->is_in_executable;
    const char *option = choice->kind == LEAVE_OUT || is_library_call == (choice->kind == CHOOSE_CALLS) ? ""
                         : is_library_call                                                              ? "--calls "
                                                                                                        : "-f ";
    const char *name =
        arena_print(arena, "%s%.*s%s%s", option, needs_module ? (int)text_short_name_length(file_name) : 0, file_name,
                    needs_module ? "!" : "", candidate->function);
    if (name)
        near_names_keep(&choice->near, (struct near_name){name, distance});
}

void selection_offer(struct selection *selection, const struct candidate *candidate, bool is_library_call)
{
    VECTOR_FOR_EACH (choice, &selection->choices)
        if (!choice->has_matched)
            offer_to(choice, &selection->arena, candidate, is_library_call);
}

bool selection_has_unmatched(const struct selection *selection)
{
    VECTOR_FOR_EACH (choice, &selection->choices)
        if (!choice->has_matched)
            return true;
    return false;
}
