#include "outside/report/safe_text.h"

#include "outside/support/files.h"

#include <locale.h>
#include <stdbool.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

enum {
    LAST_CODE_POINT = 0x10ffff
};

/* The length of the UTF-8 character at `bytes`, or 0 if there is none. */
static size_t next_character(const char *bytes, bool *is_printable)
{
    *is_printable = *bytes >= ' ' && *bytes <= '~';
    if ((unsigned char)*bytes < 0x80)
        return 1;
    static locale_t utf8;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    locale_t previous = uselocale(utf8);
    wchar_t character = 0;
    size_t length = mbrtowc(&character, bytes, strnlen(bytes, 4), &(mbstate_t){0});
    bool is_valid = length <= 4 && character <= LAST_CODE_POINT;
    bool reorders_text = (character >= 0x202a && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
    *is_printable = is_valid && iswprint((wint_t)character) && !reorders_text;
    uselocale(previous);
    return is_valid ? length : 0;
}

bool safe_is_plain(const char *bytes)
{
    while (*bytes >= ' ' && *bytes <= '~')
        bytes++;
    return !*bytes;
}

void safe_print(FILE *stream, const char *bytes)
{
    for (bool is_printable; *bytes;) {
        size_t length = next_character(bytes, &is_printable);
        if (!is_printable)
            fprintf(stream, "\\x%02x", (unsigned char)*bytes++);
        for (; is_printable && length; length--)
            putc_unlocked(*bytes++, stream);
    }
}

json_t *safe_json(const char *bytes)
{
    json_t *string = bytes ? json_string(bytes) : json_null();
    if (string || !bytes)
        return string;
    const char replacement[] = "\xef\xbf\xbd";
    AUTO_FREE char *text = malloc(strlen(bytes) * strlen(replacement) + 1);
    if (!text)
        return NULL;
    char *end = text;
    for (bool is_printable; *bytes;) {
        size_t length = next_character(bytes, &is_printable);
        end = length ? mempcpy(end, bytes, length) : stpcpy(end, replacement);
        bytes += length ? length : 1;
    }
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it does not know AUTO_FREE */
    return json_stringn(text, (size_t)(end - text));
}

json_t *safe_json_lines(char *text)
{
    json_t *lines = json_array();
    for (char *line; (line = strsep(&text, "\n"));)
        if (*line)
            json_array_append_new(lines, safe_json(line));
    return lines;
}
