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

uint64_t proc_set(const char *status, const char *label)
{
    const char *set = proc_field(status, label);
    return set ? strtoull(set, NULL, 16) : 0;
}

bool proc_has_signal(const char *status, const char *label, int signal)
{
    return proc_set(status, label) >> (signal - 1) & 1;
}

size_t proc_pids(const char *field, int pids[PROC_MAX_NAMESPACES])
{
    size_t count = 0;
    const char *at = field;
    for (; count < PROC_MAX_NAMESPACES && (pids[count] = (int)proc_number(at, 0)); count++) {
        at += strspn(at, "0123456789");
        at += strspn(at, " \t");
    }
    return count;
}

int proc_inner_pid(const char *field)
{
    int pids[PROC_MAX_NAMESPACES];
    size_t count = proc_pids(field, pids);
    return count ? pids[count - 1] : 0;
}

static const char *stat_field(const char *stat, enum stat_field field)
{
    /* The second field is the name, which may hold blanks and brackets. */
    const char *at = stat ? strrchr(stat, ')') : NULL;
    for (unsigned passed = 2; at && passed < field; passed++)
        at = strchr(at + 1, ' ');
    return at ? at + 1 : "";
}

uint64_t proc_stat_number(const char *stat, enum stat_field field)
{
    return proc_number(stat_field(stat, field), 0);
}

bool proc_stat_is_stopped(const char *stat)
{
    return *stat_field(stat, STAT_STATE) == 'T';
}
