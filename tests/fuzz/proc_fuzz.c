/* The text of /proc and of cgroups. In the input, a line "@NAME" begins the file of that name, in whatever folder.
 * The linker leads fopen here, so the readers run as they are. */
#include "fuzz.h"

#include "inside/record/calls/maps_scan.h"
#include "outside/analysis/threads/inspect.h"
#include "outside/support/files.h"
#include "outside/target/process/process.h"
#include "outside/target/process/tasks.h"
#include "outside/target/task_stats.h"
#include "outside/target/thread_limits.h"
#include "outside/target/user/mappings.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const char *input, *input_end;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
FILE *__real_fopen(const char *path, const char *mode);
FILE *__wrap_fopen(const char *path, const char *mode);
int __wrap_directory_next_number(DIR *directory);

FILE *__wrap_fopen(const char *path, const char *mode)
{
    if (!input) /* libFuzzer saves its corpus */
        return __real_fopen(path, mode);
    char heading[NAME_MAX + 3];
    size_t length = (size_t)snprintf(heading, sizeof heading, "@%s\n", basename(path));
    const char *start = memmem(input, (size_t)(input_end - input), heading, length);
    errno = ENOENT;
    if (!start)
        return NULL;
    start += length;
    const char *last = memmem(start, (size_t)(input_end - start), "\n@", 2);
    return fmemopen((void *)start, (size_t)((last ? last + 1 : input_end) - start), mode);
}

/* Each folder has one entry, whatever runs on this machine. */
int __wrap_directory_next_number(DIR *directory)
{
    (void)directory;
    static bool has_entry;
    has_entry = !has_entry;
    return has_entry ? INT_MAX : 0;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static int descriptor_of(const char *name)
{
    AUTO_FREE char *text = file_read("%s", name);
    int fd = memfd_create(name, 0);
    dprintf(fd, "%s", text ?: "");
    return fd; /* NOLINT(clang-analyzer-unix.Malloc): AUTO_FREE */
}

static void read_process(void)
{
    struct proc_process process = {0};
    proc_process_read(getpid(), &process);
    process.proc_pid = getpid();
    limit_reached(&process, 8 << 20);
    limit_ahead(&process, (struct growth){10, 5, 80 << 20});
    CLEANUP(task_stats_free) struct task_stats_list tasks;
    task_stats_read(&process, &tasks);

    CLEANUP(inspected_free) struct inspected inspected;
    if (inspected_find(getpid(), &inspected, NULL) == GRAPNEL_OK && !inspected.command[0])
        abort();

    CLEANUP(task_files_close) struct task_files files = {descriptor_of("syscall"), descriptor_of("status")};
    struct task_view view;
    task_look(&files, &view);
    if (!memchr(view.name, '\0', sizeof view.name))
        abort();

    AUTO_FREE char *status = file_read("status");
    proc_has_signal(status, "SigCgt:", 64);
    process_denied(getpid(), status, &(struct grapnel_error){0});
}

static void read_mappings(void)
{
    AUTO_FREE char *maps = file_read("maps");
    CLEANUP(mappings_free) struct mapping_list list = {0};
    mappings_from_text(&list, maps);
    VECTOR_FOR_EACH (mapping, &list.mappings) {
        const struct mapping *found = mapping_at(&list, mapping->start);
        if (strchr(mapping->path, '\n') || (found && found->start != mapping->start))
            abort();
    }
}

/* A thread chooses its name, and no choice may shift the fields after it. */
static void read_past_name(const char *name, size_t size)
{
    char stat[128];
    snprintf(stat, sizeof stat, "1 (%.*s) S 4 5 6 7 -1 9 10 11 12 13 14 15 16\n", (int)LESSER(size, 15U), name);
    if (proc_stat_number(stat, STAT_FLAGS) != 9 || proc_stat_number(stat, STAT_SYSTEM_TIME) != 15 ||
        proc_stat_is_stopped(stat))
        abort();
}

/* Whatever came before, both readers of mappings get the next line's bounds. */
static void read_past_lines(const uint8_t *data, size_t size)
{
    struct memory_span wanted = {0}, scanned = {0};
    memcpy(&wanted, data, LESSER(size, sizeof wanted));
    char line[128];
    snprintf(line, sizeof line, "\n%08lx-%08lx rw-p 00000000 00:00 0   /a-b c\n", wanted.start, wanted.end);
    struct maps_scan scan = {0};
    for (size_t i = 0; i < size; i++)
        maps_scan_take(&scan, (char)data[i], &scanned);
    for (const char *at = line; *at; at++)
        maps_scan_take(&scan, *at, &scanned);
    CLEANUP(mappings_free) struct mapping_list list = {0};
    if (scanned.start != wanted.start || scanned.end != wanted.end || !mappings_from_text(&list, line) ||
        list.mappings.items->start != wanted.start || list.mappings.items->end != wanted.end)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input = (const char *)data;
    input_end = input + size;
    read_process();
    read_mappings();
    read_past_name(input, size);
    read_past_lines(data, size);
    input = NULL;
    return 0;
}
