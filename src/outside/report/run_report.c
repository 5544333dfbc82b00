#include "outside/report/run_report.h"

#include "outside/report/safe_text.h"

#include <string.h>

enum {
    MAX_LISTED = 10
};

void page_process_name(struct page *page, const char *name, int pid)
{
    safe_print(page->stream, name);
    fprintf(page->stream, " (pid %d)", pid);
}

void page_reason(struct page *page, const char *reason)
{
    FILE *stream = page->stream;
    char line[sizeof(struct grapnel_error)];
    for (const char *separator = ": "; *reason; separator = "; ") {
        size_t length = strcspn(reason, "\n");
        snprintf(line, sizeof line, "%.*s", (int)length, reason);
        fputs(separator, stream);
        safe_print(stream, line);
        reason += length + (reason[length] != '\0');
    }
    fputc('\n', stream);
}

void page_unobserved(struct page *page, const char *path, const char *reason)
{
    page_print(page, STYLE_WARNING, "not observed: ");
    safe_print(page->stream, path);
    page_reason(page, reason);
}

void page_alive(struct page *page, const struct proc_list *alive)
{
    if (!alive->processes.count)
        return;
    page_print(page, STYLE_WARNING, "still alive: ");
    for (size_t i = 0; i < alive->processes.count && i < MAX_LISTED; i++) {
        fputs(i ? ", " : "", page->stream);
        page_process_name(page, alive->processes.items[i].name, alive->processes.items[i].inner_pid);
    }
    if (alive->processes.count > MAX_LISTED)
        fprintf(page->stream, " and %zu more", alive->processes.count - MAX_LISTED);
    fputs("; --wait holds the report until descendants end\n", page->stream);
}

void json_stream_run(struct json_stream *json, char *const *command, const struct proc_list *alive)
{
    json_t *words = json_array();
    for (; *command; command++)
        json->failed |= json_array_append_new(words, safe_json(*command)) != 0;
    json_stream_value(json, "command", words);
    json_stream_open_array(json, "alive");
    VECTOR_FOR_EACH (process, &alive->processes)
        json_stream_value(json, NULL,
                          json_pack("{si so}", "pid", process->inner_pid, "name", safe_json(process->name)));
    json_stream_close_array(json);
}
