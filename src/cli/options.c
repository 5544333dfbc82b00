#include "cli/options.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/pattern.h"
#include "core/base/text.h"
#include "outside/support/near_names.h"
#include "outside/support/typed_text.h"

#include <string.h>

enum {
    FIRST_NON_LETTER = 128
};

static void list_letters(const struct syntax *syntax, char letters[FIRST_NON_LETTER])
{
    struct text text = text_in(letters, FIRST_NON_LETTER);
    text_add(&text, syntax->mixes_operands ? ":" : "+:");
    text_add(&text, syntax->more_letters ?: "");
    for (const struct option *option = syntax->options; option->name; option++) {
        if (option->val >= FIRST_NON_LETTER)
            continue;
        text_add_bytes(&text, &(char){(char)option->val}, 1);
        text_add(&text, option->has_arg == required_argument ? ":" : "");
    }
}

/* `word` is where getopt met `problem`, which is ':' or '?'. */
static enum grapnel_status reject(const struct syntax *syntax, int problem, const char *word,
                                  struct grapnel_error *error)
{
    char typed[128];
    struct text text = TEXT_IN(typed);
    text_add_bytes(&text, word, strcspn(word, "="));
    bool is_long = word[1] == '-';
    const char letter[] = {'-', (char)optopt, '\0'};
    const char *name = is_long ? typed : letter;
    if (problem == ':' || (is_long && optopt))
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, name, problem == ':' ? " needs a value" : " takes no value",
                    "\nsee `grapnel ", syntax->name, " --help`");
    struct near_names near = {.typed = typed + 1 + is_long};
    for (const struct option *option = syntax->options; option->name && strlen(near.typed) > 2; option++)
        near_names_offer(&near, option->name);
    return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "unknown option ", name, near.count ? "\ndid you mean --" : "\n",
                near.count ? near.nearest[0].name : "", near.count ? "? " : "", "see `grapnel ", syntax->name,
                " --help`");
}

enum grapnel_status options_read(const struct syntax *syntax, int count, char **arguments, void *context,
                                 struct grapnel_error *error)
{
    char letters[FIRST_NON_LETTER];
    list_letters(syntax, letters);
    for (int option, at = optind; (option = getopt_long(count, arguments, letters, syntax->options, NULL)) != -1;
         at = optind) {
        while (arguments[at][0] != '-' || !arguments[at][1])
            at++;
        /* A forgotten value would otherwise swallow the separator. */
        if (at + 1 < count && optarg == arguments[at + 1] && !strcmp(arguments[at + 1], "--")) {
            optopt = option;
            option = ':';
        }
        if (option == ':' || option == '?')
            return reject(syntax, option, arguments[at], error);
        TRY(syntax->apply(option, context, error));
    }
    return GRAPNEL_OK;
}

bool options_include(const struct syntax *syntax, int count, char **arguments, char letter)
{
    char letters[FIRST_NON_LETTER];
    list_letters(syntax, letters);
    optind = 0;
    for (int option; (option = getopt_long(count, arguments, letters, syntax->options, NULL)) != -1;)
        if ((option == ':' ? optopt : option) == letter)
            return true;
    return false;
}

enum grapnel_status options_take_pattern(const char *option, const char **pattern, struct grapnel_error *error)
{
    if (*pattern)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, option, " is given twice\n",
                    "use one pattern, as in 're:^(a|b)$'");
    /* A script with Windows line ends, or a variable that is not set, must not make a gate that matches nothing. */
    char *text = typed_skip_mark(optarg);
    size_t length = strlen(text);
    while (length && strchr("\r\n", text[length - 1]))
        text[--length] = '\0';
    *pattern = text;
    if (!length || strchr(BLANKS, text[0]) || strchr(BLANKS, text[length - 1]))
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, option, " got '", text,
                    length ? "', which begins or ends with a blank\n" : "', which matches nothing\n",
                    length ? "take it out, or write [ ] if it is meant" : "give a glob, as in 'worker-*'");
    CLEANUP(pattern_free) struct pattern checked;
    return pattern_compile(&checked, text, error);
}
