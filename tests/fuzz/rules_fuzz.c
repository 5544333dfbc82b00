/* A file of rules. What is accepted must read the same from its own text, and what is refused must say where. */
#include "fuzz.h"

#include "compiler/rules/rule.h"
#include "core/base/macros.h"

#include <stdlib.h>
#include <string.h>

static void check_again(const struct rule *rule)
{
    CLEANUP(rule_set_free) struct rule_set again = {0};
    if (rule_set_parse(&again, "again", rule->text, NULL) != GRAPNEL_OK || !again.first || again.first != again.last)
        abort();
    if (again.first->place != rule->place || again.first->argument_count != rule->argument_count ||
        strcmp(again.first->callee, rule->callee) != 0)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(rule_set_free) struct rule_set rules = {0};
    const char *text = arena_string(&rules.arena, (const char *)data, size);
    /* glibc's regcomp takes exponential time and memory on some expressions. */
    if (!text || strstr(text, "re:"))
        return 0;
    struct grapnel_error error;
    CLEANUP(rule_set_free) struct rule_set scopes = {0};
    rule_set_add_scopes(&scopes, PLACE_TIMED, text, &error);
    if (rule_set_parse(&rules, "input", text, &error) != GRAPNEL_OK) {
        if (!strstr(text, NEXT_ORIGIN) && strncmp(error.message, "input:", strlen("input:")) != 0)
            abort();
        return 0;
    }
    FOR_EACH_RULE (rule, &rules)
        check_again(rule);
    return 0;
}
