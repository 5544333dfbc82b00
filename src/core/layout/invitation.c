#include "core/layout/invitation.h"

#include <string.h>

static bool is_agent(const char *entry, size_t length)
{
    return text_ends_with(entry, length, "/" AGENT_FILE_NAME) ||
           text_ends_with(entry, length, "/" TRACING_AGENT_FILE_NAME);
}

/* Moves `*list` past its next entry, which may be empty. */
static size_t take_entry(const char **list)
{
    size_t length = 0;
    while ((*list)[length] && (*list)[length] != ':' && (*list)[length] != ' ')
        length++;
    *list += length + ((*list)[length] != '\0');
    return length;
}

static bool is_path(const char *entry, size_t length, const char *path)
{
    return length == strlen(path) && memcmp(entry, path, length) == 0;
}

static void add_entry(struct text *text, const char *entry, size_t length)
{
    if (length && text->data[text->length - 1] != '=')
        text_add(text, ":");
    text_add_bytes(text, entry, length);
}

void invitation_write_preload(struct text *text, const char *library, const char *list, const char *agent)
{
    text_add(text, PRELOAD_PREFIX);
    add_entry(text, library, strlen(library));
    for (const char *entry = list; entry && *entry; entry = list) {
        size_t length = take_entry(&list);
        if (!is_agent(entry, length) && !is_path(entry, length, library))
            add_entry(text, entry, length);
    }
    add_entry(text, agent, strlen(agent));
}

void invitation_copy_environment(char **copy, char *const *environment, size_t count, char *preload, char *invitation)
{
    for (size_t i = 0; i < count; i++)
        if (!text_after(environment[i], PRELOAD_PREFIX) &&
            !(invitation && text_after(environment[i], INVITATION_VARIABLE "=")))
            *copy++ = environment[i];
    if (preload)
        *copy++ = preload;
    if (invitation)
        *copy++ = invitation;
    *copy = NULL;
}

size_t environment_count(char *const *environment)
{
    size_t count = 0;
    while (environment && environment[count])
        count++;
    return count;
}

bool environment_preloads(char *const *environment, const char *path)
{
    const char *list = environment_value(environment, PRELOAD_PREFIX);
    for (const char *entry = list; entry && *entry; entry = list)
        if (is_path(entry, take_entry(&list), path))
            return true;
    return false;
}

const char *environment_value(char *const *environment, const char *prefix)
{
    const char *value = NULL;
    for (; environment && *environment && !value; environment++)
        value = text_after(*environment, prefix);
    return value;
}
