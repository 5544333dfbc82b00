#include "outside/target/remote/xml.h"

#include "core/base/macros.h"
#include "core/base/text.h"

#include <ctype.h>
#include <string.h>

static const char *closing_quote(const char *quote)
{
    return text_find(quote + 1, *quote);
}

static bool is_quote(char byte)
{
    return byte == '"' || byte == '\'';
}

bool xml_next_tag(const char **text, struct xml_tag *tag)
{
    const char *at = strchr(*text, '<');
    while (at && text_after(at, "<!--"))
        at = (at = strstr(at, "-->")) ? strchr(at, '<') : NULL;
    if (!at)
        return false;
    tag->start = ++at;
    for (; *at != '>'; at++)
        if (!*at || (is_quote(*at) && !*(at = closing_quote(at))))
            return false;
    *text = tag->end = at;
    return true;
}

bool xml_tag_is(struct xml_tag tag, const char *name)
{
    const char *after = text_after(tag.start, name);
    return after && (isspace((unsigned char)*after) || *after == '>' || *after == '/');
}

static char *replace_entities(char *text)
{
    static const char *const entities[] = {"<&lt;", ">&gt;", "&&amp;", "\"&quot;", "'&apos;"};
    char *to = text;
    for (const char *from = text; from && *from; to++) {
        size_t i = 0;
        while (i < LENGTH_OF(entities) && !text_after(from, entities[i] + 1))
            i++;
        *to = *(i < LENGTH_OF(entities) ? entities[i] : from);
        from += i < LENGTH_OF(entities) ? strlen(entities[i] + 1) : 1;
    }
    if (to)
        *to = '\0';
    return text;
}

char *xml_attribute(struct xml_tag tag, const char *name, struct arena *arena)
{
    for (const char *at = tag.start; at < tag.end; at = is_quote(*at) ? closing_quote(at) + 1 : at + 1) {
        const char *after = isspace((unsigned char)*at) ? text_after(at + 1, name) : NULL;
        if (after && after[0] == '=' && is_quote(after[1]))
            return replace_entities(arena_string(arena, after + 2, (size_t)(closing_quote(after + 1) - after - 2)));
    }
    return NULL;
}
