#include "outside/target/proc.h"

#include "core/base/system.h"
#include "core/base/text.h"
#include "outside/support/files.h"
#include "outside/support/shortage.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>

int proc_own_pid(void)
{
    char pid[16];
    return system_read_link("/proc/self", pid, sizeof pid) ? (int)proc_number(pid, 0) : 0;
}

int proc_status_number(int proc_pid, const char *label)
{
    AUTO_FREE char *status = file_read("/proc/%d/status", proc_pid);
    return status ? (int)proc_number(proc_field(status, label), 0) : 0;
}

static size_t read_pids(const char *status, int pids[PROC_MAX_NAMESPACES])
{
    return proc_pids(proc_field(status, "NSpid:") ?: proc_field(status, "Pid:"), pids);
}

static bool read_process(int proc_pid, size_t own_depth, struct proc_process *process)
{
    AUTO_FREE char *status = file_read("/proc/%d/status", proc_pid);
    int pids[PROC_MAX_NAMESPACES];
    size_t depth = read_pids(status, pids);
    const char *state = proc_field(status, "State:");
    const char *name = proc_field(status, "Name:");
    if (!depth || !state || !name)
        return false;
    *process = (struct proc_process){
        .proc_pid = pids[0],
        .pid = own_depth <= depth ? pids[own_depth - 1] : 0,
        .inner_pid = pids[depth - 1],
        .parent = (int)proc_number(proc_field(status, "PPid:"), 0),
        .uid = (unsigned)proc_number(proc_field(status, "Uid:"), 0),
        .threads = (unsigned)proc_number(proc_field(status, "Threads:"), 1),
    };
    /* A process whose main thread has left looks like a zombie while the others run. */
    process->is_alive = (*state != 'Z' && *state != 'X') || process->threads > 1;
    struct text text = TEXT_IN(process->name);
    text_add_bytes(&text, name, strcspn(name, "\n"));
    return true;
}

static int compare_pids(const void *left, const void *right)
{
    return COMPARE(((const struct proc_process *)left)->proc_pid, ((const struct proc_process *)right)->proc_pid);
}

static size_t own_namespace_depth(void)
{
    AUTO_FREE char *own_status = file_read("/proc/self/status");
    int own_pids[PROC_MAX_NAMESPACES];
    return read_pids(own_status, own_pids);
}

bool proc_process_read(int proc_pid, struct proc_process *process)
{
    size_t own_depth = own_namespace_depth();
    return own_depth && read_process(proc_pid, own_depth, process);
}

bool proc_list_read(struct proc_list *list)
{
    *list = (struct proc_list){0};
    size_t own_depth = own_namespace_depth();
    DIR *directory = own_depth ? opendir("/proc") : NULL;
    if (!directory) {
        shortage_note(own_depth ? errno : 0);
        return false;
    }
    bool is_whole = true;
    struct proc_process process;
    for (int pid; is_whole && (pid = directory_next_number(directory));)
        if (read_process(pid, own_depth, &process))
            is_whole = VECTOR_ADD(&list->processes, process);
    closedir(directory);
    VECTOR_SORT(&list->processes, compare_pids);
    return is_whole;
}

/* The ancestor of `process` that is a child of `own`, or NULL. */
static const struct proc_process *branch_of(const struct proc_list *list, const struct proc_process *process, int own)
{
    /* The list was not read in one instant, so reused pids could form a loop. */
    for (size_t steps = 0; process && steps < list->processes.count; steps++) {
        if (process->parent == own)
            return process;
        process = bsearch(&(struct proc_process){.proc_pid = process->parent}, list->processes.items,
                          list->processes.count, sizeof *process, compare_pids);
    }
    return NULL;
}

static void keep_alive(struct proc_list *list)
{
    size_t kept = 0;
    VECTOR_FOR_EACH (process, &list->processes)
        if (process->is_alive)
            list->processes.items[kept++] = *process;
    list->processes.count = kept;
}

void proc_list_keep_tree(struct proc_list *list, int proc_pid)
{
    VECTOR_FOR_EACH (process, &list->processes)
        process->is_alive &= process->proc_pid == proc_pid || branch_of(list, process, proc_pid);
    keep_alive(list);
}

void proc_list_keep_descendants(struct proc_list *list, const int *strangers, size_t stranger_count)
{
    int own = proc_own_pid();
    VECTOR_FOR_EACH (process, &list->processes) {
        const struct proc_process *branch = branch_of(list, process, own);
        process->is_alive &= branch != NULL;
        for (size_t i = 0; branch && i < stranger_count; i++)
            process->is_alive &= branch->pid != strangers[i];
    }
    keep_alive(list);
}

const struct proc_process *proc_list_find(const struct proc_list *list, int inner_pid)
{
    VECTOR_FOR_EACH (process, &list->processes)
        if (process->inner_pid == inner_pid && process->is_alive)
            return process;
    return NULL;
}

void proc_list_free(struct proc_list *list)
{
    free(list->processes.items);
    *list = (struct proc_list){0};
}
