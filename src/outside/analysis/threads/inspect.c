#include "outside/analysis/threads/inspect.h"

#include "core/base/error.h"
#include "outside/analysis/threads/sharing.h"
#include "outside/support/files.h"

static bool read_command(struct inspected *inspected, const char *name)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/cmdline", inspected->pid);
    FILE *stream = fopen(path, "re");
    VECTOR(char *) words = {0};
    AUTO_FREE char *word = NULL;
    bool is_whole = true;
    for (size_t size = 0; is_whole && stream && getdelim(&word, &size, '\0', stream) > 0;) {
        /* A program that sets its title pads it with NULs. */
        char *copy = *word ? arena_string(&inspected->arena, word, size) : NULL;
        is_whole = !*word || (copy && VECTOR_ADD(&words, copy));
    }
    if (stream)
        fclose(stream);
    char *own_name = arena_string(&inspected->arena, name, strcspn(name, "\n"));
    is_whole = is_whole && own_name && (words.count || VECTOR_ADD(&words, own_name)) && VECTOR_ADD(&words, NULL);
    inspected->command = words.items;
    return is_whole;
}

enum grapnel_status inspected_find(int pid, struct inspected *inspected, struct grapnel_error *error)
{
    AUTO_FREE char *status = file_read("/proc/%d/status", pid);
    *inspected = (struct inspected){.pid = (int)proc_number(proc_field(status, "Tgid:"), 0)};
    const char *name = proc_field(status, "Name:");
    char number[16];
    snprintf(number, sizeof number, "%d", pid);
    if (!inspected->pid || !name)
        return FAIL(error, GRAPNEL_NOT_FOUND, "there is no process ", number, ", or /proc hides it\n",
                    "find its pid with pgrep");
    return read_command(inspected, name) ? GRAPNEL_OK : FAIL_NO_MEMORY(error);
}

void inspected_free(struct inspected *inspected)
{
    free((void *)inspected->command);
    arena_free(&inspected->arena);
}

static enum grapnel_status take_snapshot(const struct inspected *inspected, struct monitor *monitor,
                                         struct grapnel_error *error)
{
    TRY(sharing_fetch(inspected->pid, monitor, error));
    CLEANUP(proc_list_free) struct proc_list tree;
    if (!proc_list_read(&tree))
        return FAIL_NO_MEMORY(error);
    proc_list_keep_tree(&tree, inspected->pid);
    CLEANUP(thread_result_free)
    struct thread_result result = {.command = inspected->command, .pid = inspected->pid, .is_snapshot = true};
    TRY(monitor_take(monitor, &tree, 0, &result, error));
    return monitor_report(monitor, &result, error);
}

enum grapnel_status threads_snapshot(const struct inspected *inspected, const struct monitor_options *reports,
                                     struct grapnel_error *error)
{
    CLEANUP(monitor_close) struct monitor *monitor = NULL;
    TRY(monitor_open(reports, &monitor, error));
    enum grapnel_status status = take_snapshot(inspected, monitor, error);
    sharing_release(monitor);
    return status;
}
