#include "outside/support/typed_text.h"

#include "core/base/text.h"

#include <ctype.h>
#include <string.h>

char *typed_trim(char *line)
{
    const char mark[] = "\xef\xbb\xbf";
    line += text_after(line, mark) ? strlen(mark) : 0;
    line += strspn(line, BLANKS);
    for (size_t length = strlen(line); length && strchr(BLANKS, line[length - 1]);)
        line[--length] = '\0';
    return line;
}

const char *typed_hex(const char *text, uint64_t *value)
{
    if (text[0] == '0' && (text[1] == 'x' || text[1] == 'X'))
        text += 2;
    const char *at = text;
    for (*value = 0; isxdigit((unsigned char)*at); at++) {
        if (*value >> 60)
            return NULL;
        *value = *value << 4 | (uint64_t)(*at <= '9' ? *at - '0' : (*at | ('a' - 'A')) - 'a' + 10);
        at += at[1] == '`' && isxdigit((unsigned char)at[2]);
    }
    return at == text ? NULL : at;
}
