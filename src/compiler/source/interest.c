#include "compiler/source/interest.h"

#include "compiler/rules/library_names.h"
#include "compiler/rules/sense.h"
#include "compiler/rules/settings.h"
#include "outside/symbols/demangle.h"

#include <stdlib.h>
#include <string.h>

/* The instructions that few functions have, and that clang makes only where the source shows it. */
static const char *const divisions[] = {"sdiv", "udiv", "fdiv", "srem", "urem", "frem", NULL};
static const char *const atomics[] = {"atomicrmw", "cmpxchg", "fence", NULL};

struct interest {
    struct rule_set rules;
    struct arena names;
    bool lists, is_late;
};

struct interest *interest_open(void)
{
    struct settings settings = settings_from_environment();
    struct interest *interest = calloc(1, sizeof *interest);
    if (!interest)
        return NULL;
    interest->lists = settings.values[SETTING_LIST];
    interest->is_late = settings.values[SETTING_LATE];
    if (settings_parse(&settings, &interest->rules, NULL) == GRAPNEL_OK)
        return interest;
    interest_close(interest);
    return NULL;
}

void interest_close(struct interest *interest)
{
    rule_set_free(&interest->rules);
    arena_free(&interest->names);
    free(interest);
}

bool is_tracking_pattern(const char *pattern)
{
    return !strcmp(pattern, TRACKING_REMARKS);
}

bool interest_follows_inlining(const struct interest *interest)
{
    FOR_EACH_RULE (rule, &interest->rules)
        if (rule_needs_lines(rule, interest->lists) && (interest->is_late || rule_is_for_machine(rule)))
            return true;
    return false;
}

static bool may_match(struct interest *interest, const struct rule_pattern *pattern, const char *symbol)
{
    if (!pattern->text)
        return true;
    arena_clear(&interest->names);
    const char *own = demangle_function(&interest->names, symbol);
    const char *written = library_name(&interest->names, symbol);
    return !own || rule_pattern_matches(pattern, symbol, own) ||
           (written != symbol && rule_pattern_matches(pattern, symbol, written));
}

static bool is_for_one_of(const struct rule *rule, const char *const *opcodes)
{
    for (; rule->opcode && *opcodes; opcodes++)
        if (!strcmp(rule->opcode->name, *opcodes))
            return true;
    return false;
}

enum line_need interest_in_function(struct interest *interest, const char *symbol)
{
    enum line_need need = LINES_UNNEEDED;
    FOR_EACH_RULE (rule, &interest->rules) {
        if (!rule_needs_lines(rule, interest->lists) || !may_match(interest, &rule->scope, symbol))
            continue;
        bool is_foretold = rule->place == PLACE_CALL || is_for_one_of(rule, divisions) || is_for_one_of(rule, atomics);
        if (!is_foretold || interest->is_late)
            return LINES_NEEDED;
        need = LINES_PERHAPS;
    }
    return need;
}

bool interest_in_call(struct interest *interest, const char *symbol)
{
    FOR_EACH_RULE (rule, &interest->rules)
        if (rule->place == PLACE_CALL && rule_needs_lines(rule, interest->lists) &&
            may_match(interest, &rule->target, symbol))
            return true;
    return false;
}

bool interest_in_division(const struct interest *interest)
{
    FOR_EACH_RULE (rule, &interest->rules)
        if (is_for_one_of(rule, divisions) && rule_needs_lines(rule, interest->lists))
            return true;
    return false;
}

bool interest_in_arguments(const struct interest *interest)
{
    FOR_EACH_RULE (rule, &interest->rules)
        if (rule_passes(rule, ARGUMENT_NUMBERED))
            return true;
    return false;
}

void interest_report_empties(const char *notes)
{
    setting_export(SETTING_EMPTIES, notes);
}
