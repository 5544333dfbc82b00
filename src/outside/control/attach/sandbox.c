#include "outside/control/attach/sandbox.h"

#include "core/arch/host.h"
#include "core/base/error.h"
#include "outside/control/attach/seccomp_filter.h"
#include "outside/control/attach/site.h"
#include "outside/support/files.h"
#include "outside/target/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define CALL(name, ...)                                                                                                \
    {                                                                                                                  \
#name, SYS_##name,                                                                                             \
        {                                                                                                              \
            __VA_ARGS__                                                                                                \
        }                                                                                                              \
    }
#define THREAD_FLAGS                                                                                                   \
    (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM | CLONE_SETTLS |                 \
     CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID)

/* Those of the errand, of dlopen, of a thread's life and of the agent, with the arguments that filters ask about. */
// clang-format off
static const struct needed_call {
    const char *name;
    int number;
    uint64_t arguments[6];
} needed_calls[] = {
    CALL(rt_sigprocmask, 0), CALL(rt_sigpending, 0), CALL(rt_sigaction, 0), CALL(restart_syscall, 0),
    CALL(rt_sigreturn, 0), CALL(ppoll, 0),
    CALL(mmap, 0, 0, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS), CALL(munmap, 0), CALL(brk, 0),
    CALL(mmap, 0, 0, PROT_READ | PROT_WRITE, MAP_SHARED), CALL(mmap, 0, 0, PROT_READ | PROT_EXEC, MAP_PRIVATE),
    CALL(mprotect, 0, 0, PROT_READ | PROT_EXEC), CALL(mprotect, 0, 0, PROT_READ | PROT_WRITE | PROT_EXEC),
    CALL(madvise, 0, 0, MADV_DONTNEED), CALL(madvise, 0, 0, MADV_WIPEONFORK), CALL(madvise, 0, 0, MADV_NOHUGEPAGE),
    CALL(madvise, 0, 0, MADV_DONTDUMP), CALL(memfd_create, 0, MFD_CLOEXEC), CALL(write, 3), CALL(read, 3),
    CALL(pread64, 3), CALL(openat, 0, 0, O_RDONLY | O_CLOEXEC), CALL(newfstatat, 0), CALL(fstat, 3), CALL(close, 3),
    CALL(lseek, 3), CALL(readlinkat, 0), CALL(fcntl, 3, F_GET_SEALS), CALL(socketpair, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC),
    CALL(setsockopt, 3, SOL_SOCKET, SO_RCVTIMEO), CALL(setsockopt, 3, SOL_SOCKET, SO_SNDTIMEO), CALL(recvmsg, 3),
    CALL(getpid, 0), CALL(gettid, 0), CALL(prlimit64, 0), CALL(prctl, PR_GET_NAME),
    CALL(clock_gettime, 0), CALL(futex, 0, FUTEX_WAIT), CALL(futex, 0, FUTEX_WAKE),
    CALL(membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE),
    CALL(membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE),
    CALL(clone3, 0), CALL(clone, THREAD_FLAGS), CALL(set_robust_list, 0), CALL(exit, 0),
    CALL(rseq, 0), CALL(mmap, 0, 0, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK),
    CALL(mprotect, 0, 0, PROT_READ | PROT_WRITE),
};
// clang-format on

static bool is_allowed(const struct sock_filter *steps, size_t count, const struct needed_call *needed)
{
    struct seccomp_data call = {.nr = needed->number,
                                .arch = HOST_CPU.elf_machine | __AUDIT_ARCH_64BIT | __AUDIT_ARCH_LE};
    memcpy(call.args, needed->arguments, sizeof call.args);
    uint32_t verdict = seccomp_filter_run(steps, count, &call);
    uint32_t action = verdict & SECCOMP_RET_ACTION_FULL;
    /* Container runtimes send libc back to the older call this way. libc does without rseq if that failed at its start.
     */
    return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG ||
           (needed->number == SYS_rseq && action == SECCOMP_RET_ERRNO) ||
           (needed->number == SYS_clone3 && verdict == (SECCOMP_RET_ERRNO | ENOSYS));
}

unsigned sandbox_filter_count(const char *status)
{
    uint64_t mode = proc_number(proc_field(status, "Seccomp:"), SECCOMP_MODE_DISABLED);
    return (unsigned)proc_number(proc_field(status, "Seccomp_filters:"), mode == SECCOMP_MODE_FILTER);
}

static bool shares_namespace(int tid, const char *name)
{
    char paths[2][64];
    snprintf(paths[0], sizeof paths[0], "/proc/%d/ns/%s", tid, name);
    snprintf(paths[1], sizeof paths[1], "/proc/self/ns/%s", name);
    struct stat theirs;
    struct stat ours;
    return stat(paths[0], &theirs) == 0 && stat(paths[1], &ours) == 0 && theirs.st_ino == ours.st_ino;
}

/* A process under a filter may read none. With no more of them than we have, it has only those of our container. */
static bool has_only_our_filters(int tid, unsigned count)
{
    AUTO_FREE char *own = file_read("/proc/self/status");
    return count == sandbox_filter_count(own) && shares_namespace(tid, "mnt") && shares_namespace(tid, "pid");
}

enum grapnel_status sandbox_check(int tid, struct grapnel_error *error)
{
    AUTO_FREE char *status = file_read("/proc/%d/status", tid);
    if (proc_number(proc_field(status, "Seccomp:"), 0) == SECCOMP_MODE_STRICT)
        return FAIL(error, GRAPNEL_UNSAFE, "it is in seccomp's strict mode\n" START_UNDER_GRAPNEL);
    unsigned filters = sandbox_filter_count(status);
    struct sock_filter steps[BPF_MAXINSNS];
    for (unsigned long filter = 0; filters; filter++) {
        long count = ptrace(PTRACE_SECCOMP_GET_FILTER, tid, filter, steps);
        if (count < 0 && ((errno == ENOENT && filter) || has_only_our_filters(tid, filters)))
            break;
        if (count < 0)
            return FAIL(error, GRAPNEL_DENIED, "it has a seccomp filter that grapnel may not read\n",
                        "run grapnel as root outside any container, or " START_UNDER_GRAPNEL);
        for (size_t i = 0; i < LENGTH_OF(needed_calls); i++)
            if (!is_allowed(steps, (size_t)count, &needed_calls[i]))
                return FAIL(error, GRAPNEL_UNSAFE, "its seccomp filter forbids ", needed_calls[i].name,
                            " as attaching uses it\nallow that, or " START_UNDER_GRAPNEL);
    }
    return GRAPNEL_OK;
}
