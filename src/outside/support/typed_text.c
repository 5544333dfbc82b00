#include "outside/support/typed_text.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "outside/support/bytes.h"
#include "outside/support/files.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

static enum grapnel_status refuse_binary(const char *path, const char *text, struct grapnel_error *error)
{
    size_t line = 1;
    for (; *text; text++)
        line += *text == '\n';
    char place[32];
    snprintf(place, sizeof place, ":%zu: ", line);
    return FAIL(error, GRAPNEL_BAD_FORMAT, path, place, "there is a NUL byte, as in UTF-16 or a binary file\n",
                "save it as UTF-8 text");
}

enum grapnel_status typed_read_file(FILE *stream, const char *path, char **text, struct grapnel_error *error)
{
    CLEANUP(bytes_free) struct bytes all = {0};
    char part[1 << 14];
    bool has_nul = false;
    for (size_t size; !has_nul && all.size <= TYPED_FILE_LIMIT && (size = fread(part, 1, sizeof part, stream));) {
        has_nul = memchr(part, '\0', size) != NULL;
        bytes_add(&all, part, size);
    }
    if (ferror(stream))
        return FAIL(error, status_from_errno(errno), "cannot read ", path, ": ", strerror(errno), "\n", "give a file");
    if (all.size > TYPED_FILE_LIMIT)
        return FAIL(error, GRAPNEL_BAD_FORMAT, path, " is over 256 MiB\n", "check that it is the right file");
    bytes_add(&all, "", 1);
    if (all.failed)
        return FAIL_NO_MEMORY(error);
    if (has_nul)
        return refuse_binary(path, (const char *)all.data, error);
    *text = (char *)all.data;
    all = (struct bytes){0};
    return GRAPNEL_OK;
}

char *typed_next_line(char **rest)
{
    char *line = *rest;
    char *end = line + strcspn(line, "\r\n");
    *rest = *end ? end + 1 + (end[0] == '\r' && end[1] == '\n') : NULL;
    *end = '\0';
    return line;
}

char *typed_skip_mark(char *text)
{
    const char mark[] = "\xef\xbb\xbf";
    return text + (text_after(text, mark) ? strlen(mark) : 0);
}

char *typed_trim(char *line)
{
    line = typed_skip_mark(line);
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

const char *typed_number(const char *text, uint64_t *value)
{
    char *end = NULL;
    errno = 0;
    *value = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    return isdigit((unsigned char)text[0]) && !errno ? end : NULL;
}
