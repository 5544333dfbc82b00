/* Stacks as flamegraph.pl reads them: the functions from the outermost, then how many threads are there. */
#include "core/base/hash.h"
#include "outside/report/safe_text.h"
#include "outside/report/stack_formats.h"
#include "outside/support/files.h"

#include <inttypes.h>

struct folded_line {
    char *text;
    size_t threads;
};

struct folding {
    VECTOR(struct folded_line *) lines;
    struct table by_text;
    struct arena arena;
};

static void folding_free(struct folding *folding)
{
    free((void *)folding->lines.items);
    table_free(&folding->by_text, NULL);
    arena_free(&folding->arena);
}

/* Ends each with a NUL, since a name may hold a semicolon. */
static void spell(FILE *stream, const struct frame *frame, const struct grapnel_location *location)
{
    if (location->outer)
        spell(stream, frame, location->outer);
    if (frame->module) {
        safe_print(stream, frame->module->short_name);
        fputc(location->function ? '!' : '+', stream);
    }
    if (location->function)
        safe_print(stream, location->function);
    else
        fprintf(stream, "0x%" PRIx64, frame->module ? frame->module_offset : frame->address);
    fputc('\0', stream);
}

/* To be freed. NULL when out of memory. */
static char *spell_group(const struct stack_group *group)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return NULL;
    if (group->stopped_because)
        fwrite("[incomplete]", sizeof "[incomplete]", 1, stream);
    for (size_t i = group->frame_count; i-- > 0;)
        spell(stream, group->frames[i], group->frames[i]->location);
    fclose(stream);
    for (size_t i = 0; text && i + 1 < size; i++)
        text[i] = (char)(text[i] == ';' ? ':' : text[i] ? text[i] : ';');
    return text;
}

/* Stacks that differ only in offsets make one line. */
static bool add_group(struct folding *folding, const struct stack_group *group)
{
    AUTO_FREE char *text = spell_group(group);
    if (!text)
        return false;
    uint64_t key = hash_bytes(text, strlen(text), 0);
    struct folded_line *line = table_find(&folding->by_text, key);
    if (!line) {
        line = table_add(&folding->by_text, key, arena_allocate(&folding->arena, sizeof *line));
        if (!line || !(line->text = arena_string(&folding->arena, text, SIZE_MAX / 2)) ||
            !VECTOR_ADD(&folding->lines, line))
            return false;
    }
    line->threads += group->threads.count;
    return true;
}

bool stacks_write_folded(FILE *stream, const void *stacks)
{
    const struct stack_result *result = stacks;
    CLEANUP(folding_free) struct folding folding = {0};
    VECTOR_FOR_EACH (group, &result->groups)
        if (!add_group(&folding, *group))
            return false;
    VECTOR_FOR_EACH (line, &folding.lines)
        fprintf(stream, "%s %zu\n", (*line)->text, (*line)->threads);
    return true;
}
