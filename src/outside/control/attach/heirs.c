#include "outside/control/attach/heirs.h"

#include "core/base/macros.h"
#include "outside/support/files.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

bool process_is_heir(int pid, int recording_fd)
{
    struct stat file;
    AUTO_FREE char *maps = file_read("/proc/%d/maps", pid);
    if (!maps || fstat(recording_fd, &file) != 0)
        return false;
    char identity[64];
    snprintf(identity, sizeof identity, " %02x:%02x %lu ", major(file.st_dev), minor(file.st_dev), file.st_ino);
    return strstr(maps, identity) != NULL;
}

void heirs_find(struct proc_list *seen, int recording_fd, struct proc_list *heirs)
{
    struct proc_list all;
    proc_list_read(&all);
    *heirs = (struct proc_list){0};
    size_t old = 0;
    VECTOR_FOR_EACH (process, &all.processes) {
        while (old < seen->processes.count && seen->processes.items[old].proc_pid < process->proc_pid)
            old++;
        bool is_new = old == seen->processes.count || seen->processes.items[old].proc_pid != process->proc_pid;
        if (is_new && process->proc_pid != proc_own_pid() && process_is_heir(process->proc_pid, recording_fd))
            (void)VECTOR_ADD(&heirs->processes, *process);
    }
    proc_list_free(seen);
    *seen = all;
}
