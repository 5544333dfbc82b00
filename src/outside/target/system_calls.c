#include "outside/target/system_calls.h"

#include "core/base/macros.h"

#include <inttypes.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#define CALL(name) [SYS_##name] = #name

// clang-format off
static const char *const names[] = {
    CALL(accept), CALL(accept4), CALL(bpf), CALL(brk), CALL(clock_nanosleep), CALL(clone), CALL(clone3), CALL(close),
    CALL(connect), CALL(copy_file_range), CALL(epoll_ctl), CALL(epoll_pwait), CALL(epoll_pwait2), CALL(execve),
    CALL(execveat), CALL(exit), CALL(exit_group), CALL(fallocate), CALL(fcntl), CALL(fdatasync), CALL(flock),
    CALL(fstat), CALL(fstatfs), CALL(fsync), CALL(ftruncate), CALL(futex), CALL(getdents64), CALL(getrandom),
    CALL(io_getevents), CALL(io_pgetevents), CALL(io_submit), CALL(io_uring_enter), CALL(ioctl), CALL(kill),
    CALL(linkat), CALL(lseek), CALL(madvise), CALL(membarrier), CALL(mkdirat), CALL(mlock), CALL(mlockall), CALL(mmap),
    CALL(mount), CALL(mprotect), CALL(mq_timedreceive), CALL(mq_timedsend), CALL(mremap), CALL(msgrcv), CALL(msgsnd),
    CALL(msync), CALL(munmap), CALL(nanosleep), CALL(newfstatat), CALL(openat), CALL(openat2), CALL(ppoll),
    CALL(pread64), CALL(preadv), CALL(preadv2), CALL(pselect6), CALL(ptrace), CALL(pwrite64), CALL(pwritev),
    CALL(pwritev2), CALL(read), CALL(readahead), CALL(readlinkat), CALL(readv), CALL(recvfrom), CALL(recvmmsg),
    CALL(recvmsg), CALL(renameat2), CALL(restart_syscall), CALL(rt_sigprocmask), CALL(rt_sigsuspend),
    CALL(rt_sigtimedwait), CALL(sched_yield), CALL(semop), CALL(semtimedop), CALL(sendfile), CALL(sendmmsg),
    CALL(sendmsg), CALL(sendto), CALL(splice), CALL(statfs), CALL(statx), CALL(sync), CALL(sync_file_range),
    CALL(syncfs), CALL(syslog), CALL(tee), CALL(tgkill), CALL(tkill), CALL(umount2), CALL(unlinkat), CALL(vmsplice),
    CALL(wait4), CALL(waitid), CALL(write), CALL(writev),
#ifdef SYS_poll /* newer CPUs have only their successors */
    CALL(access), CALL(epoll_wait), CALL(fork), CALL(lstat), CALL(open), CALL(pause), CALL(poll), CALL(rename),
    CALL(select), CALL(stat), CALL(unlink), CALL(vfork),
#endif
};
// clang-format on

const char *system_call_name(int64_t number, struct arena *arena)
{
    if (number < 0)
        return NULL;
    return (uint64_t)number < LENGTH_OF(names) && names[number] ? names[number]
                                                                : arena_print(arena, "system call %" PRId64, number);
}

bool system_call_may_fall_short(int64_t number, const uint64_t arguments[static 6])
{
    if (number == SYS_recvfrom || number == SYS_recvmsg)
        return arguments[number == SYS_recvfrom ? 3 : 2] & MSG_WAITALL;
    if (number == SYS_recvmmsg)
        return arguments[2] > 1 && !(arguments[3] & MSG_WAITFORONE);
    if (number == SYS_io_getevents || number == SYS_io_pgetevents)
        return arguments[1] > 1;
    return number == SYS_write || number == SYS_writev || number == SYS_pwritev2 || number == SYS_sendto ||
           number == SYS_sendmsg || number == SYS_sendmmsg || number == SYS_sendfile || number == SYS_splice;
}
