/* The grammar: WHERE [in FUNCTION-PATTERN] => CALLEE(ARG, ...), one rule per line. */
#include "compiler/rules/sense.h"
#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/text.h"
#include "outside/support/typed_text.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define ARROW "=>"
#define EXAMPLE "a rule reads like `before call *test* in main => my_function(42)`"

struct parser {
    struct arena *arena;
    struct rule *rule;
    const char *line, *at;
    struct grapnel_error *error;
};

/* Of the next token. */
static unsigned column(struct parser *parser)
{
    parser->at += strspn(parser->at, BLANKS);
    return (unsigned)(parser->at - parser->line) + 1;
}

static size_t word_length(const char *at, const char *stops)
{
    size_t length = 0;
    while (!strchr(BLANKS "#", at[length]) && !strchr(stops, at[length]) && !text_after(at + length, ARROW))
        length++;
    return length;
}

static bool is_at_end(struct parser *parser)
{
    column(parser);
    return *parser->at == '\0' || *parser->at == '#';
}

static bool take(struct parser *parser, const char *token)
{
    column(parser);
    const char *rest = text_after(parser->at, token);
    if (!rest || (isalpha((unsigned char)*token) && word_length(rest, "")))
        return false;
    parser->at = rest;
    return true;
}

static enum grapnel_status expected(struct parser *parser, const char *what, const char *next_step)
{
    char found[48];
    struct text text = TEXT_IN(found);
    if (is_at_end(parser))
        return RULE_FAIL(parser->error, parser->rule, column(parser), "expected ", what, ", but the rule ends\n",
                         next_step);
    text_add_bytes(&text, parser->at, 1 + strcspn(parser->at + 1, BLANKS ",)"));
    return RULE_FAIL(parser->error, parser->rule, column(parser), "expected ", what, ", but found '", found, "'\n",
                     next_step);
}

static enum grapnel_status take_bytes(struct parser *parser, size_t length, const char **copy)
{
    *copy = arena_string(parser->arena, parser->at, length);
    parser->at += length;
    return *copy ? GRAPNEL_OK : FAIL_NO_MEMORY(parser->error);
}

static enum grapnel_status parse_string(struct parser *parser, const char **value)
{
    static const char escapes[] = "nrt\\\"";
    static const char meanings[] = "\n\r\t\\\"";
    unsigned start = column(parser);
    char *end = arena_allocate(parser->arena, strlen(parser->at));
    if (!(*value = end))
        return FAIL_NO_MEMORY(parser->error);
    for (parser->at++; *parser->at != '"'; parser->at++) {
        const char *at = parser->at;
        if (!at[0] || (at[0] == '\\' && !at[1]))
            return RULE_FAIL(parser->error, parser->rule, start, "this string does not end\n", "close it with \"");
        if (at[0] == '\\' && !strchr(escapes, at[1]))
            return expected(parser, "one of \\n, \\r, \\t, \\\\ and \\\"", "write a backslash as \\\\");
        *end++ = *(at[0] == '\\' ? &meanings[strchr(escapes, *++parser->at) - escapes] : at);
    }
    parser->at++;
    return GRAPNEL_OK;
}

/* Quotes keep blanks, # and => in a pattern. Its backslashes are the pattern's own. */
static enum grapnel_status parse_pattern(struct parser *parser, const char *what, struct rule_pattern *pattern)
{
    pattern->column = column(parser);
    const char quote[] = {*parser->at, '\0'};
    bool is_quoted = *quote == '"' || *quote == '\'';
    size_t length = is_quoted ? strcspn(++parser->at, quote) : word_length(parser->at, "");
    if (is_quoted && !parser->at[length])
        return RULE_FAIL(parser->error, parser->rule, pattern->column, "this pattern does not end\n", "close it with ",
                         quote);
    if (!length)
        return expected(parser, what, EXAMPLE);
    TRY(take_bytes(parser, length, &pattern->text));
    parser->at += is_quoted;
    return rule_pattern_compile(parser->rule, pattern, parser->error);
}

static enum grapnel_status parse_place(struct parser *parser)
{
    static const struct {
        const char *word, *target;
        enum rule_place place;
    } places[] = {
        {"entry", NULL, PLACE_ENTRY},
        {"exit", NULL, PLACE_EXIT},
        {"call", "a pattern for the called function", PLACE_CALL},
        {"inst", "an IR opcode", PLACE_INSTRUCTION},
        {"machine", "a pattern for machine opcodes", PLACE_MACHINE},
    };
    struct rule *rule = parser->rule;
    rule->is_after = take(parser, "after");
    bool has_side = rule->is_after || take(parser, "before");
    for (size_t i = 0; i < LENGTH_OF(places); i++) {
        if (has_side != (places[i].target != NULL) || !take(parser, places[i].word))
            continue;
        rule->place = places[i].place;
        if (has_side)
            TRY(parse_pattern(parser, places[i].target, &rule->target));
        return rule->place == PLACE_INSTRUCTION ? sense_find_opcode(rule, parser->error) : GRAPNEL_OK;
    }
    return expected(parser, has_side ? "call, inst or machine" : "entry, exit, before or after", EXAMPLE);
}

static enum grapnel_status parse_variable(struct parser *parser, struct rule_argument *argument)
{
    static const char *const names[] = {
        // clang-format off
        [ARGUMENT_FUNCTION] = "$function", [ARGUMENT_CALLEE] = "$callee", [ARGUMENT_FILE] = "$file",
        [ARGUMENT_LINE] = "$line", [ARGUMENT_SITE] = "$site", [ARGUMENT_ADDRESS] = "$address",
        [ARGUMENT_RESULT] = "$result",
        [ARGUMENT_NUMBERED] = "$arg0", "$arg1", "$arg2", "$arg3", "$arg4", "$arg5", "$arg6", "$arg7",
        // clang-format on
    };
    TRY(take_bytes(parser, word_length(parser->at, ",)"), &argument->text));
    for (int i = ARGUMENT_FUNCTION; i < (int)LENGTH_OF(names); i++) {
        if (!strcmp(names[i], argument->text)) {
            argument->kind = (enum argument_kind)LESSER(i, ARGUMENT_NUMBERED);
            argument->number = i - (int)argument->kind;
            return sense_check_argument(parser->rule, argument, parser->error);
        }
    }
    return RULE_FAIL(parser->error, parser->rule, argument->column, "there is no ", argument->text, "\n",
                     "choose $function, $callee, $file, $line, $site, $address, $result, or $arg0 to $arg7");
}

static enum grapnel_status parse_argument(struct parser *parser, struct rule_argument *argument)
{
    argument->column = column(parser);
    if (*parser->at == '$')
        return parse_variable(parser, argument);
    if (*parser->at == '"') {
        argument->kind = ARGUMENT_STRING;
        return parse_string(parser, &argument->text);
    }
    char *end = NULL;
    long long value = strtoll(parser->at, &end, 0);
    if (end != parser->at && word_length(end, ",)"))
        return expected(parser, "an integer",
                        "write a whole number as in C, where a leading 0 means octal; or pass a string");
    if ((unsigned char)*parser->at > SCHAR_MAX)
        return expected(parser, "an integer, a \"string\" or a $name", "a string takes plain quotes, as in \"text\"");
    if (end == parser->at)
        return expected(parser, "an integer, a \"string\" or a $name",
                        "in a shell, put the rule in single quotes; in a Makefile, write $$ for $");
    if (value < INT_MIN || value > INT_MAX)
        return RULE_FAIL(parser->error, parser->rule, argument->column, "this integer does not fit in an int\n",
                         "pass it in two halves, or as a string");
    argument->number = (int)value;
    parser->at = end;
    return GRAPNEL_OK;
}

static enum grapnel_status parse_call(struct parser *parser)
{
    struct rule *rule = parser->rule;
    rule->callee_column = column(parser);
    size_t length = 0;
    while (isalnum((unsigned char)parser->at[length]) || parser->at[length] == '_')
        length++;
    if (!length || isdigit((unsigned char)*parser->at))
        return expected(parser, "the name of a C function", EXAMPLE);
    TRY(take_bytes(parser, length, &rule->callee));
    if (!take(parser, "("))
        return expected(parser, "(", "the callee is a C function, and has parentheses even without arguments");
    if (take(parser, ")"))
        return GRAPNEL_OK;

    bool is_machine = rule->place == PLACE_MACHINE;
    do {
        if (rule->argument_count == (is_machine ? MOST_MACHINE_ARGUMENTS : MOST_ARGUMENTS))
            return RULE_FAIL(parser->error, rule, column(parser), "too many arguments\n",
                             is_machine ? "a machine rule passes at most 6" : "a rule passes at most 16");
        TRY(parse_argument(parser, &rule->arguments[rule->argument_count++]));
    } while (take(parser, ","));
    return take(parser, ")") ? GRAPNEL_OK : expected(parser, "a comma or )", EXAMPLE);
}

static enum grapnel_status parse_rule(struct parser *parser)
{
    struct rule *rule = parser->rule;
    const char *start = parser->at;
    TRY(parse_place(parser));
    if (take(parser, "in"))
        TRY(parse_pattern(parser, "a pattern for functions", &rule->scope));
    if (!take(parser, ARROW))
        return expected(parser, rule->scope.text ? ARROW : "in or " ARROW, EXAMPLE);
    TRY(parse_call(parser));
    if (!(rule->text = arena_string(parser->arena, start, (size_t)(parser->at - start))))
        return FAIL_NO_MEMORY(parser->error);
    return is_at_end(parser) ? GRAPNEL_OK : expected(parser, "the end of the rule", "put each rule on its own line");
}

enum grapnel_status rule_set_parse(struct rule_set *set, const char *origin, const char *text,
                                   struct grapnel_error *error)
{
    for (unsigned number = 1; *text; number++) {
        size_t length = strcspn(text, "\r\n");
        char *line = arena_string(&set->arena, text, length);
        if (!line)
            return FAIL_NO_MEMORY(error);
        text += length;
        text += text_after(text, "\r\n") ? 2 : *text != '\0';
        if (text_after(line, NEXT_ORIGIN) && line[1]) {
            origin = line + 1;
            number = 0;
            continue;
        }
        struct parser parser = {&set->arena, NULL, line, typed_trim(line), error};
        if (is_at_end(&parser) || !strcmp(line, NEXT_ORIGIN))
            continue;
        if (!(parser.rule = rule_set_append(set)))
            return FAIL_NO_MEMORY(error);
        parser.rule->origin = origin;
        parser.rule->line = number;
        TRY(parse_rule(&parser));
    }
    return GRAPNEL_OK;
}
