#include "compiler/rules/rule.h"

#include "core/base/error.h"
#include "core/base/text.h"

#include <stdio.h>
#include <string.h>

struct rule *rule_set_append(struct rule_set *set)
{
    struct rule *rule = arena_allocate(&set->arena, sizeof *rule);
    if (rule) {
        *(set->last ? &set->last->next : &set->first) = rule;
        set->last = rule;
    }
    return rule;
}

/* The next step, if no function can have such a name. */
static const char *find_slip(const char *text)
{
    const char *bracket = strrchr(text, '[');
    const char *after_name = text + strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_:");
    if (strstr(text, "\xc2\xa0"))
        return "it holds a no-break space; type a plain one";
    if (text_after(text, "re:"))
        return NULL;
    if (bracket && !strchr(bracket, ']') && !strchr(bracket, '*'))
        return "close the [ with a ]";
    if (after_name > text && *after_name == '(' && text[strlen(text) - 1] == ')' && !strstr(text, "operator"))
        return "leave out the parameters";
    return NULL;
}

enum grapnel_status rule_pattern_compile(const struct rule *rule, struct rule_pattern *pattern,
                                         struct grapnel_error *error)
{
    const char *slip = find_slip(pattern->text);
    if (slip)
        return RULE_FAIL(error, rule, pattern->column, "'", pattern->text, "' can match nothing\n", slip);
    struct grapnel_error cause;
    if (function_pattern_compile(&pattern->compiled, pattern->text, &cause) != GRAPNEL_OK)
        return RULE_FAIL(error, rule, pattern->column, cause.message);
    if (pattern->compiled.module_text)
        return RULE_FAIL(error, rule, pattern->column, "'", pattern->text,
                         "' names a module, which a compiler does not know yet\n",
                         "leave out the part up to the !, and use grapnel cc for that module's files only");
    return GRAPNEL_OK;
}

enum grapnel_status rule_set_add_scopes(struct rule_set *set, enum rule_place place, const char *patterns,
                                        struct grapnel_error *error)
{
    const char *option = place == PLACE_TIMED ? "--time" : "--opcodes";
    for (unsigned line = 1; *patterns; line++) {
        size_t length = strcspn(patterns, "\n");
        struct rule *rule = rule_set_append(set);
        const char *pattern = arena_string(&set->arena, patterns, length);
        const char *text = pattern ? arena_print(&set->arena, "%s %s", option, pattern) : NULL;
        if (!rule || !text)
            return FAIL_NO_MEMORY(error);
        *rule = (struct rule){
            .origin = option, .text = text, .line = line, .place = place, .scope = {.text = pattern, .column = 1}};
        TRY(rule_pattern_compile(rule, &rule->scope, error));
        patterns += length + (patterns[length] != '\0');
    }
    return GRAPNEL_OK;
}

void rule_set_free(struct rule_set *set)
{
    FOR_EACH_RULE (rule, set) {
        function_pattern_free(&rule->target.compiled);
        function_pattern_free(&rule->scope.compiled);
    }
    arena_free(&set->arena);
    *set = (struct rule_set){0};
}

bool rule_set_has(const struct rule_set *set, enum rule_place place)
{
    FOR_EACH_RULE (rule, set)
        if (rule->place == place)
            return true;
    return false;
}

bool rule_passes(const struct rule *rule, enum argument_kind kind)
{
    for (unsigned i = 0; i < rule->argument_count; i++)
        if (rule->arguments[i].kind == kind)
            return true;
    return false;
}

bool rule_needs_lines(const struct rule *rule, bool lists)
{
    bool sees_inlined = rule_is_for_machine(rule) && rule->scope.text;
    return lists || sees_inlined || rule_passes(rule, ARGUMENT_LINE) || rule_passes(rule, ARGUMENT_FILE);
}

bool rule_is_for_machine(const struct rule *rule)
{
    return rule->place == PLACE_MACHINE || rule->place == PLACE_LISTED;
}

enum grapnel_status rule_refuse_deferred_code(const struct rule *rule, const char *option, struct grapnel_error *error)
{
    if (rule->place == PLACE_LISTED)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "with ", option,
                    " clang makes no machine code, so --opcodes has none to list\n", "build without ", option);
    return RULE_FAIL(error, rule, 1, "with ", option,
                     " clang makes no machine code, so this machine rule would be skipped\n", "build without ", option,
                     ", or use an `inst` rule");
}

bool rule_pattern_matches(const struct rule_pattern *pattern, const char *symbol, const char *function)
{
    return !pattern->text || function_pattern_matches(&pattern->compiled, symbol, function);
}

const char *rule_position(const struct rule *rule, unsigned column, char buffer[32])
{
    snprintf(buffer, 32, ":%u:%u: ", rule->line, column);
    return buffer;
}
