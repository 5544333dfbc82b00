#include "outside/target/proc_fields.h"

#include "core/base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

const char *proc_field(const char *text, const char *label)
{
    for (; text && *text; text += *text == '\n') {
        const char *rest = text_after(text, label);
        if (rest)
            return rest + strspn(rest, " \t");
        text = text_find(text, '\n');
    }
    return NULL;
}

uint64_t proc_number(const char *text, uint64_t otherwise)
{
    return text && isdigit((unsigned char)*text) ? strtoull(text, NULL, 10) : otherwise;
}

uint64_t proc_signals(const char *status, const char *label)
{
    const char *set = proc_field(status, label);
    return set ? strtoull(set, NULL, 16) : 0;
}

bool proc_has_signal(const char *status, const char *label, int signal)
{
    return proc_signals(status, label) >> (signal - 1) & 1;
}
