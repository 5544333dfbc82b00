#include "outside/report/output.h"

#include "core/base/error.h"
#include "core/base/system.h"
#include "core/base/text.h"
#include "outside/control/backlog.h"
#include "outside/report/progress.h"
#include "outside/support/files.h"
#include "outside/target/proc.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

static enum grapnel_status cannot_write(const char *path, struct grapnel_error *error)
{
    const char *remedy = errno == ENOENT ? "make its directory first, or give -o another path" : "give -o another path";
    return FAIL(error, status_from_errno(errno), "cannot write ", path, ": ", strerror(errno), "\n", remedy);
}

void output_name(const struct output *output, int pid, char path[PATH_MAX])
{
    struct text text = text_in(path, PATH_MAX);
    for (const char *at = output->path_pattern; *at; at++) {
        if (at[0] == '%' && at[1] == 'p')
            text_add_number(&text, (uint64_t)pid, 10);
        else if (at[0] == '%' && at[1] == 'e')
            text_add(&text, text_file_name(output->program));
        else
            text_add_bytes(&text, at, 1);
        at += at[0] == '%' && at[1] && strchr("pe%", at[1]);
    }
}

static enum grapnel_status refuse(const char *path, const char *what, struct grapnel_error *error)
{
    return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "cannot write ", path, ": it is ", what, "\n", "give -o another path");
}

enum grapnel_status output_spare(const struct output *output, int pid, const char *input, const char *what,
                                 struct grapnel_error *error)
{
    char path[PATH_MAX];
    output_name(output, pid, path);
    return input && file_is_same(path, input) ? refuse(path, what, error) : GRAPNEL_OK;
}

/* Programs, libraries and debug files are read without being named, and no report is one. */
static enum grapnel_status spare_elf(const char *path, struct grapnel_error *error)
{
    AUTO_CLOSE int fd = file_open_regular(path);
    char magic[SELFMAG];
    bool is_elf = fd >= 0 && read(fd, magic, sizeof magic) == SELFMAG && !memcmp(magic, ELFMAG, SELFMAG);
    return is_elf ? refuse(path, "a program, a library or a core", error) : GRAPNEL_OK;
}

static int share_for_writing(int fd)
{
    int flags = fcntl(fd, F_GETFL);
    errno = EBADF;
    return flags < 0 || (flags & O_ACCMODE) == O_RDONLY ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

/* The descriptor that `path` stands for, or -1. The program shares it, so its file must not be replaced. */
static int named_descriptor(const char *path)
{
    if (!strcmp(path, "-") || !strcmp(path, "/dev/stdout") || file_is_same(path, "/dev/stdout"))
        return STDOUT_FILENO;
    if (!strcmp(path, "/dev/stderr") || file_is_same(path, "/dev/stderr"))
        return STDERR_FILENO;
    const char *number = text_after(path, "/dev/fd/");
    return (int)proc_number(number ? number : text_after(path, "/proc/self/fd/"), (uint64_t)-1);
}

/* mkostemp takes no mode, and the umask cannot be asked for without changing it under the other threads. */
static int create_beside(const char *target, mode_t mode, char temporary[PATH_MAX])
{
    uint64_t salt = system_milliseconds() << 32 | (uint32_t)gettid();
    (void)!getrandom(&salt, sizeof salt, GRND_NONBLOCK);
    snprintf(temporary, PATH_MAX, "%.*s.grapnel-%" PRIx64, (int)(text_file_name(target) - target), target, salt);
    return open(temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

/* Beside the file that `path` leads to, with the rights that it has or would get. -1 with errno set. */
static int open_temporary(const struct output *output, const char *path, char target[PATH_MAX],
                          char temporary[PATH_MAX])
{
    if (!realpath(path, target))
        text_copy(target, PATH_MAX, path);
    struct stat existing;
    if (stat(target, &existing) != 0) {
        bool is_new = errno == ENOENT && text_file_name(target)[0];
        return is_new ? create_beside(target, output->is_private ? 0600 : 0666, temporary) : -1;
    }
    int fd = faccessat(AT_FDCWD, target, W_OK, AT_EACCESS) == 0 ? create_beside(target, 0600, temporary) : -1;
    /* Only root may give a file away, and to anyone else that is no error. */
    if (fd >= 0 && (fchown(fd, existing.st_uid, existing.st_gid) == 0 || errno == EPERM || errno == EINVAL))
        fchmod(fd, existing.st_mode & (output->is_private ? S_IRWXU : ACCESSPERMS));
    return fd;
}

enum grapnel_status output_prepare(struct output *output, const char *path_pattern, const char *program,
                                   struct grapnel_error *error)
{
    *output = (struct output){path_pattern, program, -1, false};
    char path[PATH_MAX];
    output_name(output, getpid(), path);
    TRY(output_spare(output, getpid(), strchr(program, '/') ? program : NULL, "the program itself", error));
    struct stat existing;
    int shared = named_descriptor(path);
    if (shared >= 0 || (stat(path, &existing) == 0 && !S_ISREG(existing.st_mode))) {
        output->fd = shared >= 0 ? share_for_writing(shared) : open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
        return output->fd >= 0 ? GRAPNEL_OK : cannot_write(path_pattern, error);
    }
    TRY(spare_elf(path, error));
    char target[PATH_MAX];
    char temporary[PATH_MAX];
    AUTO_CLOSE int fd = open_temporary(output, path, target, temporary);
    enum grapnel_status status = fd < 0 ? cannot_write(path_pattern, error) : GRAPNEL_OK;
    if (fd >= 0)
        unlink(temporary);
    return status == GRAPNEL_DENIED && access(path, W_OK) == 0 ? GRAPNEL_OK : status;
}

bool output_to_descriptor(int fd, report_writer *write, const void *result)
{
    if (backlog_serves(fd))
        return write(stderr, result) && fflush(stderr) == 0;
    struct stat file;
    if (fstat(fd, &file) != 0 || !S_ISREG(file.st_mode))
        progress_hide();
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    FILE *stream = copy >= 0 ? fdopen(copy, "w") : NULL;
    if (!stream) {
        close_at(&copy);
        return false;
    }
    char buffer[1 << 16];
    setvbuf(stream, buffer, _IOFBF, sizeof buffer);
    bool is_whole = write(stream, result) && !ferror(stream);
    return fclose(stream) == 0 && is_whole;
}

enum grapnel_status output_write(struct output *output, int pid, report_writer *write, const void *result,
                                 struct grapnel_error *error)
{
    char path[PATH_MAX];
    output_name(output, pid, path);
    if (output->fd >= 0)
        return output_to_descriptor(output->fd, write, result) ? GRAPNEL_OK : cannot_write(path, error);

    TRY(spare_elf(path, error));
    char target[PATH_MAX];
    char temporary[PATH_MAX];
    AUTO_CLOSE int fd = open_temporary(output, path, target, temporary);
    bool is_written = fd >= 0 && output_to_descriptor(fd, write, result);
    struct stat existing;
    bool is_dangling_link = is_written && lstat(target, &existing) == 0 && S_ISLNK(existing.st_mode);
    if (is_written && !is_dangling_link && rename(temporary, target) == 0)
        return GRAPNEL_OK;
    enum grapnel_status status = cannot_write(path, error);
    if (fd >= 0)
        unlink(temporary);
    if (fd >= 0 && !is_written)
        return status;
    /* It can be written but not replaced: it is mounted there, or its directory is not ours. */
    AUTO_CLOSE int in_place = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    return in_place >= 0 && output_to_descriptor(in_place, write, result) ? GRAPNEL_OK : cannot_write(path, error);
}

int output_open(const struct output *output, int pid)
{
    if (output->fd >= 0)
        return fcntl(output->fd, F_DUPFD_CLOEXEC, 0);
    char path[PATH_MAX];
    char target[PATH_MAX];
    char temporary[PATH_MAX];
    output_name(output, pid, path);
    /* A new file where that can be, since someone may be reading the old one. */
    int fd = open_temporary(output, path, target, temporary);
    if (fd >= 0 && rename(temporary, target) == 0)
        return fd;
    if (fd >= 0)
        unlink(temporary);
    close_at(&fd);
    return open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, output->is_private ? 0600 : 0666);
}
