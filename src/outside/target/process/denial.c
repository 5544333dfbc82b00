/* Works out why a process may not be read. */
#include "core/base/error.h"
#include "outside/support/files.h"
#include "outside/target/proc.h"
#include "outside/target/process/process.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    YAMA_DESCENDANTS_ONLY = 1,
    YAMA_NOBODY = 3,
    MAY_TRACE = 1 << 19 /* CAP_SYS_PTRACE */
};

/* Whether its real, effective and saved ids are all `own`. */
static bool has_only_id(const char *field, unsigned own)
{
    char *rest = (char *)field;
    for (int i = 0; rest && i < 3; i++)
        if (strtoul(rest, &rest, 10) != own)
            return false;
    return true;
}

static const char *obstacle(int pid, const char *status)
{
    AUTO_FREE char *own = file_read("/proc/self/status");
    AUTO_FREE char *setting = file_read("/proc/sys/kernel/yama/ptrace_scope");
    uint64_t scope = proc_number(setting, 0);
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/mem", pid);
    struct stat memory;
    if (scope >= YAMA_NOBODY)
        return "kernel.yama.ptrace_scope is 3\nthat holds until the next boot; have the process dump core, and use "
               "--core";
    if (proc_set(own, "CapEff:") & MAY_TRACE)
        return "a security module, or a user namespace, forbids it\nsee the audit log, or run grapnel on the host";
    if (!has_only_id(proc_field(status, "Uid:"), geteuid()) || !has_only_id(proc_field(status, "Gid:"), getegid()))
        return "it runs as another user or group\nrun grapnel as that user, or as root with CAP_SYS_PTRACE";
    if (stat(path, &memory) == 0 && memory.st_uid != geteuid())
        return "it is not dumpable (PR_SET_DUMPABLE), as after changing its user\nrun grapnel as root";
    if (proc_set(status, "CapPrm:") & ~proc_set(own, "CapEff:"))
        return "it has capabilities that grapnel lacks\nrun grapnel with CAP_SYS_PTRACE; in Docker, "
               "--cap-add=SYS_PTRACE";
    if (scope > YAMA_DESCENDANTS_ONLY)
        return "kernel.yama.ptrace_scope is 2\nrun grapnel as root";
    if (scope == YAMA_DESCENDANTS_ONLY)
        return "kernel.yama.ptrace_scope is 1\nrun grapnel as root, or `sysctl kernel.yama.ptrace_scope=0`";
    return "permission denied\nsee the audit log, and in a container add CAP_SYS_PTRACE";
}

enum grapnel_status process_refuse(int pid, enum grapnel_status status, const char *why, struct grapnel_error *error)
{
    char number[16];
    snprintf(number, sizeof number, "%d", pid);
    return FAIL(error, status, "cannot read process ", number, ": ", why);
}

enum grapnel_status process_denied(int pid, const char *status, struct grapnel_error *error)
{
    return process_refuse(pid, GRAPNEL_DENIED, obstacle(pid, status), error);
}
