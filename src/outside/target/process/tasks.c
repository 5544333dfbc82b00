#include "outside/target/process/tasks.h"

#include "core/base/text.h"
#include "outside/support/files.h"
#include "outside/support/shortage.h"
#include "outside/target/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool tasks_list(int tasks, struct tid_list *list)
{
    *list = (struct tid_list){0};
    int fd = NOTED(openat(tasks, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    DIR *directory = fd >= 0 ? fdopendir(fd) : NULL;
    if (!directory) {
        shortage_note(errno);
        close_at(&fd);
        return true;
    }
    bool has_room = true;
    for (int tid; has_room && (tid = directory_next_number(directory));)
        has_room = VECTOR_ADD(&list->tids, tid);
    closedir(directory);
    return has_room;
}

void tid_list_free(struct tid_list *list)
{
    free(list->tids.items);
}

static int open_task_file(int tasks, int tid, const char *name)
{
    char path[32];
    struct text text = TEXT_IN(path);
    text_add_number(&text, (uint64_t)tid, 10);
    text_add(&text, name);
    return NOTED(openat(tasks, path, O_RDONLY | O_CLOEXEC));
}

struct task_files task_files_open(int tasks, int tid)
{
    return (struct task_files){open_task_file(tasks, tid, "/syscall"), open_task_file(tasks, tid, "/status")};
}

void task_files_close(struct task_files *files)
{
    close_at(&files->system_call);
    close_at(&files->status);
}

static void read_afresh(int fd, char *into, size_t capacity)
{
    ssize_t size = NOTED(pread(fd, into, capacity - 1, 0));
    into[GREATER(size, 0)] = '\0';
}

/* "running", or the call's number, its arguments if there is one, the stack pointer and the pc. */
static void read_system_call(int fd, struct task_view *view)
{
    char line[256];
    read_afresh(fd, line, sizeof line);
    char *end = line;
    view->system_call = strtoll(line, &end, 10);
    view->is_off_cpu = end != line;
    if (!view->is_off_cpu)
        view->system_call = -1;
    for (size_t i = 0; view->is_off_cpu && *end == ' '; i++) {
        view->sp = view->pc;
        view->pc = strtoull(end + 1, &end, 16);
        if (i < LENGTH_OF(view->arguments))
            view->arguments[i] = view->pc;
    }
}

struct task_view task_look_at_call(int tid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/syscall", tid);
    AUTO_CLOSE int fd = NOTED(open(path, O_RDONLY | O_CLOEXEC));
    struct task_view view = {0};
    read_system_call(fd, &view);
    return view;
}

/* The kernel escapes newlines and backslashes. */
static void copy_name(const char *from, char name[TASK_NAME_SIZE])
{
    for (size_t length = 0; from && *from && *from != '\n' && length < TASK_NAME_SIZE - 1; from++) {
        bool is_escaped = from[0] == '\\' && from[1];
        from += is_escaped;
        name[length++] = (char)(is_escaped && *from == 'n' ? '\n' : *from);
    }
}

bool task_look(const struct task_files *files, struct task_view *view)
{
    *view = (struct task_view){0};
    read_system_call(files->system_call, view);
    char status[16 << 10];
    read_afresh(files->status, status, sizeof status);
    const char *state = proc_field(status, "State:");
    copy_name(text_after(status, "Name:\t"), view->name);
    view->state = *(state ? state : "X");
    view->tracer = (int)proc_number(proc_field(strstr(status, "\nTracerPid:"), "TracerPid:"), 0);
    const char *counts = strstr(status, "\nvoluntary_ctxt_switches:");
    view->sleeps = proc_number(proc_field(counts, "voluntary_ctxt_switches:"), 0);
    view->switches = view->sleeps + proc_number(proc_field(counts, "nonvoluntary_ctxt_switches:"), 0);
    view->is_off_cpu &= counts && view->sp;
    return view->state != 'X' && view->state != 'Z';
}

/* A look reads the count last. So the thread did not leave a CPU from the end of the first look to the end of the
 * second, and was on none during the second: it was on none in between. */
bool task_stood_still(const struct task_view *before, const struct task_view *after)
{
    return before->is_off_cpu && after->is_off_cpu && before->switches == after->switches && before->sp == after->sp &&
           before->pc == after->pc;
}

uint64_t task_run_time(int tasks, int tid)
{
    char line[64];
    AUTO_CLOSE int fd = open_task_file(tasks, tid, "/schedstat");
    read_afresh(fd, line, sizeof line);
    return strtoull(line, NULL, 10);
}

const char *task_state_text(char state)
{
    static const char *const texts[] = {"Rrunning", "Ssleeping", "Duninterruptible", "Tstopped", "ttraced"};
    for (size_t i = 0; i < LENGTH_OF(texts); i++)
        if (texts[i][0] == state)
            return texts[i] + 1;
    return "sleeping";
}
