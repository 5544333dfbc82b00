#include "outside/symbols/function_pattern.h"

#include "core/base/error.h"
#include "core/base/text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* The `]` that closes a bracket expression, or `open` itself if there is none. */
static const char *skip_brackets(const char *open)
{
    const char *at = open + 1 + (open[1] == '!' || open[1] == '^');
    for (at += *at == ']'; *at && *at != ']'; at++) {
        const char *class_end = text_after(at, "[:") ? strstr(at + 2, ":]") : NULL;
        at = class_end ? class_end + 1 : at;
    }
    return *at ? at : open;
}

/* Not a `!` that is escaped or in brackets or parentheses, nor that of C++'s operator!=. */
static const char *find_separator(const char *text)
{
    const char word[] = "operator";
    int depth = 0;
    for (const char *at = text; *at; at++) {
        depth += (*at == '(') - (*at == ')');
        if (*at == '\\' && at[1])
            at++;
        else if (*at == '[')
            at = skip_brackets(at);
        else if (*at == '!' && at > text && depth <= 0 &&
                 ((size_t)(at - text) < strlen(word) || !text_after(at - strlen(word), word)))
            return at;
    }
    return NULL;
}

enum grapnel_status function_pattern_compile(struct function_pattern *pattern, const char *text,
                                             struct grapnel_error *error)
{
    *pattern = (struct function_pattern){0};
    const char *separator = find_separator(text);
    if (separator && !(pattern->module_text = strndup(text, (size_t)(separator - text))))
        return FAIL_NO_MEMORY(error);
    if (separator)
        TRY(pattern_compile(&pattern->module, pattern->module_text, error));
    return pattern_compile(&pattern->name, separator ? separator + 1 : text, error);
}

bool function_pattern_allows_module(const struct function_pattern *pattern, const char *path)
{
    const struct pattern *module = &pattern->module;
    const char *file_name = text_file_name(path);
    char short_name[NAME_MAX + 1];
    struct text text = TEXT_IN(short_name);
    text_add_bytes(&text, file_name, text_short_name_length(file_name));
    bool is_kernel = !strcmp(file_name, "lk") || text_after(file_name, "vmlinux");
    return !pattern->module_text || pattern_matches(module, path) || pattern_matches(module, file_name) ||
           pattern_matches(module, short_name) ||
           (is_kernel && (pattern_matches(module, "lk") || pattern_matches(module, "vmlinux")));
}

bool function_pattern_matches(const struct function_pattern *pattern, const char *symbol, const char *function)
{
    return pattern_matches(&pattern->name, symbol) ||
           (strcmp(symbol, function) != 0 && pattern_matches(&pattern->name, function));
}

void function_pattern_free(struct function_pattern *pattern)
{
    pattern_free(&pattern->module);
    pattern_free(&pattern->name);
    free(pattern->module_text);
    pattern->module_text = NULL;
}
