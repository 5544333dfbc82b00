#include "core/base/macros.h"
#include "outside/report/profile_formats.h"
#include "outside/report/safe_text.h"
#include "outside/support/bytes.h"

#include <inttypes.h>
#include <string.h>

/* To be freed. A semicolon would begin another frame. */
static char *folded_name(const char *name)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return NULL;
    safe_print(stream, name);
    fclose(stream);
    for (char *at = text; at && (at = strchr(at, ';'));)
        *at = ':';
    return text;
}

bool profile_write_folded(FILE *stream, const struct profile *profile)
{
    char **names = calloc(profile->frames.count + 1, sizeof *names);
    VECTOR(size_t) lengths = {0}; /* of the line before each frame of the path */
    CLEANUP(bytes_free) struct bytes line = {.failed = !names};
    size_t depth = 0;
    for (uint32_t at = 0; names && !line.failed && (at = profile_next(profile, at, false, &depth));) {
        const struct profile_node *node = &profile->nodes.items[at];
        line.size = depth && depth <= lengths.count ? lengths.items[depth - 1] : line.size;
        lengths.count = depth - 1;
        char **name = &names[node->frame];
        line.failed = !VECTOR_ADD(&lengths, line.size) ||
                      !(*name = *name ? *name : folded_name(profile->frames.items[node->frame].name));
        bytes_add(&line, ";", depth > 1);
        bytes_add(&line, *name, *name ? strlen(*name) : 0);
        if (node->self && fwrite(line.data, 1, line.size, stream) == line.size)
            fprintf(stream, " %" PRIu64 "\n", node->self);
    }
    for (size_t i = 0; names && i < profile->frames.count; i++)
        free(names[i]);
    free(names);
    free(lengths.items);
    return !line.failed;
}
