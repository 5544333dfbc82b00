/* The rules of `grapnel cc`, as the command checks them and the plugin applies them. Needs no LLVM. */
#pragma once

#include "outside/support/arena.h"
#include "outside/symbols/function_pattern.h"

enum rule_place {
    PLACE_ENTRY,
    PLACE_EXIT,
    PLACE_CALL,
    PLACE_INSTRUCTION,
    PLACE_MACHINE,
    PLACE_TIMED,  /* --time, which has only a scope */
    PLACE_LISTED, /* --opcodes, likewise */
};

enum argument_kind {
    ARGUMENT_INTEGER,
    ARGUMENT_STRING,
    ARGUMENT_FUNCTION,
    ARGUMENT_CALLEE,
    ARGUMENT_FILE,
    ARGUMENT_LINE,
    ARGUMENT_SITE,
    ARGUMENT_ADDRESS,
    ARGUMENT_RESULT,
    ARGUMENT_NUMBERED,
};

enum {
    MOST_ARGUMENTS = 16,
    MOST_MACHINE_ARGUMENTS = 6 /* those that x86-64 passes in registers */
};

struct rule_argument {
    enum argument_kind kind;
    int number;       /* an integer's value, or the N of $argN */
    const char *text; /* a string's value, or the name with its $ */
    unsigned column;
};

struct rule_pattern {
    const char *text; /* NULL if the rule has none */
    struct function_pattern compiled;
    unsigned column;
};

struct rule {
    struct rule *next;
    const char *origin, *text;
    unsigned line;

    enum rule_place place;
    bool is_after;
    struct rule_pattern target, scope; /* the called function or the opcode; and what follows `in` */
    const struct ir_opcode *opcode;    /* for PLACE_INSTRUCTION */
    const char *callee;
    unsigned callee_column, argument_count;
    struct rule_argument arguments[MOST_ARGUMENTS];

    size_t inserted, skipped; /* counted by the pass */
};

/* Starts zeroed. */
struct rule_set {
    struct rule *first, *last;
    struct arena arena;
};

#define FOR_EACH_RULE(rule, set) for (struct rule * (rule) = (set)->first; (rule); (rule) = (rule)->next)

/* One rule per line. Errors are placed in `origin`, until a line of this byte and a name starts another source. */
#define NEXT_ORIGIN "\f"
enum grapnel_status rule_set_parse(struct rule_set *set, const char *origin, const char *text,
                                   struct grapnel_error *error);
/* One function pattern per line, for the places that have only a scope. */
enum grapnel_status rule_set_add_scopes(struct rule_set *set, enum rule_place place, const char *patterns,
                                        struct grapnel_error *error);
void rule_set_free(struct rule_set *set);

bool rule_set_has(const struct rule_set *set, enum rule_place place);
bool rule_passes(const struct rule *rule, enum argument_kind kind);
/* Whether its sites need their places in the source. `lists` is for --list. */
bool rule_needs_lines(const struct rule *rule, bool lists);
bool rule_is_for_machine(const struct rule *rule);
/* The error for such a rule where `option` leaves code generation to another program. */
enum grapnel_status rule_refuse_deferred_code(const struct rule *rule, const char *option, struct grapnel_error *error);
/* An absent pattern matches everything. `function` is the demangled `symbol`. */
bool rule_pattern_matches(const struct rule_pattern *pattern, const char *symbol, const char *function);

/* As FAIL, with the rule's file, line and column in front. */
#define RULE_FAIL(error, rule, column, ...)                                                                            \
    FAIL(error, GRAPNEL_INVALID_ARGUMENT, (rule)->origin, rule_position((rule), (column), (char[32]){0}), __VA_ARGS__)
const char *rule_position(const struct rule *rule, unsigned column, char buffer[32]);

/* For the parser: the rule is zeroed, and belongs to the set. NULL when out of memory. */
struct rule *rule_set_append(struct rule_set *set);
enum grapnel_status rule_pattern_compile(const struct rule *rule, struct rule_pattern *pattern,
                                         struct grapnel_error *error);
