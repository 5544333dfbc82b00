#include "outside/control/command.h"

#include "core/base/error.h"
#include "outside/support/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct program_obstacle program_obstacle(enum program_kind kind)
{
    static const struct program_obstacle obstacles[PROGRAM_KIND_COUNT] = {
        [PROGRAM_STATIC] = {"it is statically linked, so no library can be loaded into it",
                            "link it dynamically; `threads -p PID` and `bt` work on it as it is"},
        [PROGRAM_PRIVILEGED] = {"it is setuid, setgid or has capabilities, so the loader ignores LD_PRELOAD",
                                "run a plain copy of it, or run grapnel as the user and group that it becomes"},
        [PROGRAM_FOREIGN_CPU] = {"it is built for another CPU, or for 32 bits",
                                 "build it for this machine's 64-bit CPU"},
        [PROGRAM_FOREIGN_LIBC] = {"it uses a C library other than glibc, such as musl", "build it against glibc"},
    };
    return (unsigned)kind < PROGRAM_KIND_COUNT ? obstacles[kind] : (struct program_obstacle){0};
}

static enum grapnel_status cannot_run(const char *name, int number, struct grapnel_error *error)
{
    if (number == ENOMEM || number == EIO || number == EMFILE)
        return FAIL(error, GRAPNEL_SYSTEM_ERROR, "cannot run ", name, ": ", strerror(number), "\n",
                    "check ulimit -a, and the disk");
    if (number == ENOENT || number == ENOTDIR)
        return FAIL(error, GRAPNEL_NOT_FOUND, "cannot run ", name, ": ",
                    strchr(name, '/') ? "no such file" : "command not found", "\n",
                    strchr(name, '/') ? "check the path" : "check the name and PATH, or give a path such as ./app");
    return FAIL(error, GRAPNEL_DENIED, "cannot run ", name, ": ", strerror(number), "\n",
                number == EACCES ? "make it executable with chmod +x"
                                 : "give a script or a program for this CPU; an emulated one needs binfmt_misc");
}

/* 0, or why not. */
static int check_executable(const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return errno;
    if (!S_ISREG(file.st_mode))
        return S_ISDIR(file.st_mode) ? EISDIR : ENOEXEC;
    return faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) == 0 ? 0 : errno;
}

static int search_path(const char *name, char path[PATH_MAX])
{
    const char *directories = getenv("PATH");
    directories = directories ? directories : "/usr/local/bin:/usr/bin:/bin";
    int problem = ENOENT;
    for (;; directories++) {
        size_t length = strcspn(directories, ":");
        snprintf(path, PATH_MAX, "%.*s/%s", length ? (int)length : 1, length ? directories : ".", name);
        int result = check_executable(path);
        if (result == 0)
            return 0;
        if (result == EACCES && access(path, F_OK) == 0)
            problem = EACCES;
        directories += length;
        if (!*directories)
            return problem;
    }
}

enum grapnel_status command_resolve(const char *name, char path[PATH_MAX], enum program_kind *kind,
                                    struct grapnel_error *error)
{
    snprintf(path, PATH_MAX, "%s", name);
    int problem = strchr(name, '/') ? check_executable(name) : search_path(name, path);
    if (problem)
        return cannot_run(name, problem, error);

    char interpreter[FIRST_LINE_SIZE];
    *kind = program_classify_script(AT_FDCWD, path, interpreter);
    if (*kind == PROGRAM_MISSING)
        return FAIL(error, GRAPNEL_NOT_FOUND, "cannot run ", name, ": its #! line leads to '", interpreter,
                    "', which does not exist\n",
                    strchr(interpreter, '\r') ? "save the script with Unix line ends"
                                              : "install that, or correct the line");
    return GRAPNEL_OK;
}

static bool is_text(const char *path)
{
    char head[128];
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = read(fd, head, sizeof head);
    errno = ENOEXEC;
    return size >= 0 && !memchr(head, '\0', (size_t)size);
}

int command_exec(const char *path, char *const *command, char *const *environment)
{
    execve(path, command, environment);
    /* The path has a slash, so this searches nothing; but it gives a script with no "#!" to the shell. */
    if (errno == ENOEXEC && is_text(path))
        execvpe(path, command, environment);
    return errno;
}

enum grapnel_status command_exec_failed(const char *name, int number, struct grapnel_error *error)
{
    if (number != ENOENT)
        return cannot_run(name, number, error);
    char path[PATH_MAX];
    enum program_kind kind = PROGRAM_UNKNOWN;
    TRY(command_resolve(name, path, &kind, error));
    return FAIL(error, GRAPNEL_NOT_FOUND, "cannot run ", name, ": the loader that it asks for does not exist\n",
                "see which with readelf -l");
}
