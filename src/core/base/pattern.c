#include "core/base/pattern.h"

#include "core/base/error.h"
#include "core/base/text.h"

#include <fnmatch.h>

enum grapnel_status pattern_compile(struct pattern *pattern, const char *text, struct grapnel_error *error)
{
    *pattern = (struct pattern){.text = text};
    const char *expression = text_after(text, "re:");
    int result = expression ? regcomp(&pattern->regex, expression, REG_EXTENDED | REG_NOSUB) : 0;
    if (result != 0) {
        char why[96];
        regerror(result, &pattern->regex, why, sizeof why);
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "bad pattern '", text, "': ", why, "\n",
                    "after re: comes a POSIX extended regular expression; leave re: out for a glob");
    }
    pattern->is_regex = expression != NULL;
    return GRAPNEL_OK;
}

bool glob_matches(const char *glob, const char *name)
{
    /* Most names differ within a few letters, and fnmatch is slow to start. */
    for (size_t i = 0; glob[i] && glob[i] != '*' && glob[i] != '?' && glob[i] != '[' && glob[i] != '\\'; i++)
        if (glob[i] != name[i])
            return false;
    return fnmatch(glob, name, 0) == 0;
}

bool pattern_matches(const struct pattern *pattern, const char *name)
{
    if (pattern->is_regex)
        return regexec(&pattern->regex, name, 0, NULL, 0) == 0;
    return glob_matches(pattern->text, name);
}

void pattern_free(struct pattern *pattern)
{
    if (pattern->is_regex)
        regfree(&pattern->regex);
    pattern->is_regex = false;
}
