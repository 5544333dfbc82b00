#include "outside/target/user/mappings.h"

#include "core/base/macros.h"
#include "outside/symbols/range_index.h"

static int compare_mappings(const void *left, const void *right)
{
    return COMPARE(((const struct mapping *)left)->start, ((const struct mapping *)right)->start);
}

static char *next_word(char *text)
{
    text += strcspn(text, " ");
    return text + strspn(text, " ");
}

/* START-END RIGHTS OFFSET DEVICE INODE PATH */
static struct mapping parse_line(char *line)
{
    char *dash = NULL;
    char *rights = next_word(line);
    char *offset = next_word(rights);
    struct mapping mapping = {.start = strtoull(line, &dash, 16)};
    mapping.end = *dash ? strtoull(dash + 1, NULL, 16) : 0;
    mapping.is_executable = memchr(rights, 'x', (size_t)(offset - rights));
    mapping.offset = strtoull(offset, NULL, 16);
    mapping.path = next_word(next_word(next_word(offset)));
    return mapping;
}

bool mappings_from_text(struct mapping_list *list, char *text)
{
    for (char *line; (line = strsep(&text, "\n"));)
        if (*line && !VECTOR_ADD(&list->mappings, parse_line(line)))
            return false;
    VECTOR_SORT(&list->mappings, compare_mappings);
    return true;
}

bool mappings_from_note(struct mapping_list *list, struct cursor note)
{
    enum {
        WORD = 8,
        ROW = 3 * WORD
    };
    uint64_t count = cursor_unsigned(&note, WORD);
    uint64_t page_size = cursor_unsigned(&note, WORD);
    struct cursor rows = cursor_split(&note, LESSER(count, note.left) * ROW);
    while (rows.left) {
        struct mapping mapping = {.start = cursor_unsigned(&rows, WORD)};
        mapping.end = cursor_unsigned(&rows, WORD);
        mapping.offset = cursor_unsigned(&rows, WORD) * page_size;
        mapping.path = cursor_string(&note);
        if (!VECTOR_ADD(&list->mappings, mapping))
            return false;
    }
    VECTOR_SORT(&list->mappings, compare_mappings);
    return true;
}

void mappings_free(struct mapping_list *list)
{
    free(list->mappings.items);
    *list = (struct mapping_list){0};
}

const struct mapping *mapping_at(const struct mapping_list *list, uint64_t address)
{
    size_t count = COUNT_UP_TO(list->mappings.items, list->mappings.count, start, address);
    return count && address < list->mappings.items[count - 1].end ? &list->mappings.items[count - 1] : NULL;
}
