#include "outside/support/json_place.h"

#include "outside/support/typed_text.h"

#include <jansson.h>
#include <string.h>

static const char *skip_blanks(const char *at)
{
    return at + strspn(at, BLANKS);
}

/* Moves past the value, and the comma or colon after it. NULL at the end of a list. */
static json_t *take_value(const char **at, const char *end)
{
    json_error_t stop;
    json_t *value =
        json_loadb(*at, (size_t)(end - *at), JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, &stop);
    if (value)
        *at += (size_t)stop.position + strspn(*at + stop.position, BLANKS ",:");
    return value;
}

/* Of two with one key, the last counts. */
const char *json_place_of_member(const char *value, const char *key)
{
    const char *end = value + strlen(value);
    const char *at = skip_blanks(value);
    const char *found = value;
    if (*at++ != '{')
        return value;
    for (;;) {
        json_auto_t *name = take_value(&at, end);
        const char *start = at;
        json_auto_t *member = json_is_string(name) ? take_value(&at, end) : NULL;
        if (!member)
            break;
        if (strcmp(json_string_value(name), key) == 0)
            found = start;
    }
    return found;
}

const char *json_place_of_element(const char *value, size_t index)
{
    const char *end = value + strlen(value);
    const char *at = skip_blanks(value);
    if (*at++ != '[')
        return value;
    for (; index; index--) {
        json_auto_t *element = take_value(&at, end);
        if (!element)
            return value;
    }
    return at;
}

size_t json_place_line(const char *text, const char *value)
{
    size_t line = 1;
    for (value = skip_blanks(value); text < value; text++)
        line += *text == '\n';
    return line;
}
