/* Usage: fail_call command|agent N[+] COMMAND... Fails the Nth system call of the command itself, or of the agents in
 * its programs; with N+, also each later call of that kind. It lists the calls that it counted in the file `calls`.
 * strace cannot do this: it counts in each thread apart, cannot tell whose code calls, and takes ptrace for itself. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

/* What each call gives when the machine is short of something, or its disk fails. The rest do not fail that way. */
static const struct call {
    const char *name;
    int number, error;
} calls[] = {
#define CALL(name, error)                                                                                              \
    {                                                                                                                  \
#name, SYS_##name, error                                                                                       \
    }
    CALL(openat, EMFILE),     CALL(pipe2, EMFILE),        CALL(socket, EMFILE),    CALL(socketpair, EMFILE),
    CALL(accept4, EMFILE),    CALL(memfd_create, EMFILE), CALL(eventfd2, EMFILE),  CALL(signalfd4, EMFILE),
    CALL(pidfd_open, EMFILE), CALL(fcntl, EMFILE),        CALL(read, EIO),         CALL(pread64, EIO),
    CALL(readlinkat, EIO),    CALL(getdents64, EIO),      CALL(fchmod, EIO),       CALL(fchown, EIO),
    CALL(write, ENOSPC),      CALL(pwrite64, ENOSPC),     CALL(writev, ENOSPC),    CALL(ftruncate, ENOSPC),
    CALL(fallocate, ENOSPC),  CALL(clone, EAGAIN),        CALL(clone3, EAGAIN),    CALL(mmap, ENOMEM),
    CALL(mremap, ENOMEM),     CALL(mprotect, ENOMEM),     CALL(madvise, ENOMEM),   CALL(newfstatat, ENOMEM),
    CALL(statx, ENOMEM),      CALL(fstatfs, ENOMEM),      CALL(faccessat, ENOMEM), CALL(faccessat2, ENOMEM),
    CALL(getcwd, ENOMEM),     CALL(ppoll, ENOMEM),        CALL(execve, ENOMEM),    CALL(process_vm_readv, ENOMEM),
    CALL(bind, ENOMEM),       CALL(listen, ENOMEM),       CALL(connect, ENOMEM),   CALL(sendmsg, ENOMEM),
    CALL(sendto, ENOMEM),     CALL(recvmsg, ENOMEM),      CALL(recvfrom, ENOMEM),  CALL(fgetxattr, ENOMEM),
    CALL(membarrier, ENOMEM), CALL(ptrace, EPERM),
#ifdef SYS_poll
    CALL(poll, ENOMEM),       CALL(access, ENOMEM),       CALL(readlink, EIO),     CALL(rename, ENOSPC),
#endif
};
enum {
    CALL_COUNT = sizeof calls / sizeof *calls
};

static int listen_to_calls(void)
{
    struct sock_filter filter[CALL_COUNT + 3] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    for (unsigned i = 0; i < CALL_COUNT; i++)
        filter[i + 1] = (struct sock_filter){BPF_JMP | BPF_JEQ, (__u8)(CALL_COUNT - i), 0, (__u32)calls[i].number};
    filter[CALL_COUNT + 1] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
    filter[CALL_COUNT + 2] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_USER_NOTIF);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                        &(struct sock_fprog){CALL_COUNT + 3, filter});
}

static bool runs_file(unsigned thread, const struct stat *file)
{
    char path[32];
    struct stat own;
    snprintf(path, sizeof path, "/proc/%u/exe", thread);
    return stat(path, &own) == 0 && own.st_ino == file->st_ino && own.st_dev == file->st_dev;
}

static bool is_in_agent(const struct seccomp_notif *notice)
{
    char line[PATH_MAX];
    snprintf(line, sizeof line, "/proc/%u/maps", notice->pid);
    FILE *maps = fopen(line, "re");
    bool is_found = false;
    while (maps && !is_found && fgets(line, sizeof line, maps))
        is_found = notice->data.instruction_pointer < strtoull(strchr(line, '-') + 1, NULL, 16);
    if (maps)
        fclose(maps);
    return is_found && strstr(line, "-agent.so");
}

/* Of fcntl's uses, only the one that makes a descriptor can fail. The command's first one ends the loader's turn. */
static bool counts(const struct seccomp_notif *notice, const struct stat *command, bool is_for_agent)
{
    static bool has_started;
    bool is_command = runs_file(notice->pid, command);
    has_started |= is_command && notice->data.nr == SYS_fcntl;
    if (notice->data.nr == SYS_fcntl && notice->data.args[1] != F_DUPFD_CLOEXEC)
        return false;
    return is_for_agent ? !is_command && is_in_agent(notice) : is_command && has_started;
}

/* The path that the call is given, or that of its descriptor. */
static void find_path(const struct seccomp_notif *notice, char path[PATH_MAX])
{
    int number = notice->data.nr;
    char link[64];
    snprintf(link, sizeof link, "/proc/%u/fd/%d", notice->pid, (int)notice->data.args[0]);
    if (number == SYS_openat || number == SYS_newfstatat || number == SYS_readlinkat)
        process_vm_readv((pid_t)notice->pid, &(struct iovec){path, NAME_MAX}, 1,
                         &(struct iovec){(void *)notice->data.args[1], NAME_MAX}, 1, 0);
    else if (number == SYS_read || number == SYS_pread64 || number == SYS_write)
        path[readlink(link, path, NAME_MAX) < 0 ? 0 : NAME_MAX] = '\0';
}

/* 0 to let it through. An eventfd or a signalfd never fails, and /proc has no disk. */
static int error_for(const struct seccomp_notif *notice, const char *plan, FILE *log)
{
    static long count;
    static const struct call *lasting;
    char path[PATH_MAX] = "";
    find_path(notice, path);
    if (strstr(path, "anon_inode:"))
        return 0;
    const struct call *call = calls;
    while (call->number != notice->data.nr)
        call++;
    bool fails = ++count == strtol(plan, NULL, 10) || call == lasting;
    lasting = fails && strchr(plan, '+') ? call : lasting;
    fprintf(log, "%s %s%s\n", call->name, path, fails ? " FAILS" : "");
    return !fails ? 0 : call->error == EIO && strstr(path, "/proc/") ? ENOMEM : call->error;
}

static void answer(int listener, char **arguments, FILE *log)
{
    static struct stat command;
    struct seccomp_notif notice = {0};
    if ((!command.st_ino && stat(arguments[3], &command) != 0) || ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &notice))
        return;
    int error = counts(&notice, &command, !strcmp(arguments[1], "agent")) ? error_for(&notice, arguments[2], log) : 0;
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND,
          &(struct seccomp_notif_resp){notice.id, 0, -error, error ? 0 : (__u32)SECCOMP_USER_NOTIF_FLAG_CONTINUE});
}

int main(int count, char **arguments)
{
    FILE *log = fopen("calls", "we");
    if (count < 4 || !log)
        abort();
    /* The child shares our descriptors until its exec, so its listener, the lowest free one, is ours too. */
    int listener = dup(fileno(log));
    close(listener);
    pid_t child = (pid_t)syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0, 0, 0, 0);
    if (child == 0) {
        if (listen_to_calls() == listener && kill(getpid(), SIGSTOP) == 0)
            execv(arguments[3], arguments + 3);
        abort();
    }
    int status = 0;
    if (waitpid(child, &status, WUNTRACED) != child || !WIFSTOPPED(status) || kill(child, SIGCONT) != 0)
        abort();
    struct pollfd watched[] = {{listener, POLLIN, 0}, {(int)syscall(SYS_pidfd_open, child, 0), POLLIN, 0}};
    /* Until the command and all its descendants have gone. */
    while (poll(watched, 2, -1) > 0 && !(watched[0].revents & POLLHUP)) {
        if (watched[0].revents)
            answer(listener, arguments, log);
        if (watched[1].revents && waitpid(child, &status, 0) == child)
            watched[1].fd = -1;
    }
    if (watched[1].fd >= 0)
        waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
