#include "core/layout/invitation.h"

#include <string.h>

static bool is_agent(const char *entry, size_t length)
{
    const char ending[] = "/" AGENT_FILE_NAME;
    return length >= strlen(ending) && text_after(entry + length - strlen(ending), ending);
}

void invitation_add_other_preloads(struct text *text, const char *list)
{
    while (*list) {
        size_t length = 0;
        while (list[length] && list[length] != ':' && list[length] != ' ')
            length++;
        if (length && !is_agent(list, length)) {
            if (text->length && text->data[text->length - 1] != '=')
                text_add(text, ":");
            text_add_bytes(text, list, length);
        }
        list += length + (list[length] != '\0');
    }
}

const char *environment_value(char *const *environment, const char *prefix)
{
    const char *value = NULL;
    for (; environment && *environment && !value; environment++)
        value = text_after(*environment, prefix);
    return value;
}
