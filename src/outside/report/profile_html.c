#include "core/base/macros.h"
#include "outside/report/profile_formats.h"
#include "outside/report/safe_text.h"

#include <string.h>

/* More than a screen can show even when zoomed in, and still a page that opens at once. */
enum {
    MAX_NODES = 20000
};

extern const char profile_page[];

static uint64_t least_shown_total(const struct profile *profile)
{
    for (uint64_t least = 0;; least = least + least / 2 + 1) {
        size_t count = 0;
        VECTOR_FOR_EACH (node, &profile->nodes)
            count += node->total >= least;
        if (count <= MAX_NODES || least > UINT64_MAX / 2)
            return least;
    }
}

/* "nodes" has four numbers for each, depth first: its depth, its index in "names", its count and its total. */
static bool add_graph(json_t *page, const struct profile *profile)
{
    json_t *names = json_array();
    json_t *nodes = json_array();
    size_t *indexes = calloc(profile->frames.count + 1, sizeof *indexes);
    uint64_t least = least_shown_total(profile);
    bool has_failed = !indexes;
    bool is_hidden = false;
    size_t depth = 0;
    for (uint32_t at = 0; !has_failed && (at = profile_next(profile, at, is_hidden, &depth));) {
        const struct profile_node *node = &profile->nodes.items[at];
        if ((is_hidden = node->total < least))
            continue;
        if (!indexes[node->frame]) {
            has_failed |= json_array_append_new(names, safe_json(profile->frames.items[node->frame].name));
            indexes[node->frame] = json_array_size(names);
        }
        const uint64_t numbers[] = {depth, indexes[node->frame] - 1, node->count, node->total};
        for (size_t i = 0; i < LENGTH_OF(numbers); i++)
            has_failed |= json_array_append_new(nodes, json_integer((json_int_t)numbers[i]));
    }
    free(indexes);
    return !json_object_update_new(
               page, json_pack("{so so ss ss sI sI}", "names", names, "nodes", nodes, "count", profile->count_name,
                               "unit", profile->amount_unit, "least", (json_int_t)least, "total",
                               (json_int_t)(profile->nodes.count ? profile->nodes.items[0].total : 0))) &&
           !has_failed;
}

/* With no "<", no name can end the script that holds it. */
static int write_inside_script(const char *text, size_t size, void *stream)
{
    for (size_t i = 0; i < size; i++)
        (void)(text[i] == '<' ? fputs("\\u003c", stream) : fputc(text[i], stream));
    return 0;
}

json_t *profile_page_new(json_t *lines, const char *const (*columns)[2], size_t column_count, json_t *rows)
{
    json_t *heads = json_array();
    for (size_t i = 0; i < column_count; i++)
        json_array_append_new(heads, json_pack("{ss ss}", "name", columns[i][0], "unit", columns[i][1]));
    json_t *title = json_incref(json_array_get(lines, 0));
    json_array_remove(lines, 0);
    return json_pack("{so so so so}", "title", title, "notes", lines, "columns", heads, "rows", rows);
}

bool profile_write_html(FILE *stream, const struct profile *profile, json_t *page)
{
    const char marker[] = "DATA";
    const char *place = strstr(profile_page, marker);
    bool is_whole = page && add_graph(page, profile);
    fwrite(profile_page, 1, (size_t)(place - profile_page), stream);
    is_whole = is_whole && json_dump_callback(page, write_inside_script, stream, JSON_COMPACT) == 0;
    fputs(place + strlen(marker), stream);
    json_decref(page);
    return is_whole;
}
