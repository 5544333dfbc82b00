#include "outside/support/files.h"

#include "outside/support/shortage.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

void close_at(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

char *file_read(const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);

    FILE *file = fopen(path, "re");
    if (!file) {
        shortage_note(errno);
        return NULL;
    }
    char *text = NULL;
    size_t capacity = 0;
    errno = 0;
    if (getdelim(&text, &capacity, '\0', file) < 0 || ferror(file)) {
        shortage_note(errno);
        free(text);
        text = NULL;
    }
    fclose(file);
    return text;
}

int file_open_regular(const char *path)
{
    struct stat file;
    if (NOTED(stat(path, &file)) != 0)
        return -1;
    if (S_ISREG(file.st_mode))
        return NOTED(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    errno = S_ISDIR(file.st_mode) ? EISDIR : EINVAL;
    return -1;
}

bool file_is_same(const char *path, const char *other_path)
{
    struct stat file;
    struct stat other;
    return stat(path, &file) == 0 && stat(other_path, &other) == 0 && S_ISREG(file.st_mode) &&
           file.st_dev == other.st_dev && file.st_ino == other.st_ino;
}

int file_open_nameless(void)
{
    int fd = open(secure_getenv("TMPDIR") ?: "/var/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    return fd >= 0 ? fd : memfd_create("grapnel", MFD_CLOEXEC);
}

int directory_next_number(DIR *directory)
{
    for (const struct dirent *entry; (errno = 0, entry = readdir(directory));) {
        int number = (int)strtol(entry->d_name, NULL, 10);
        if (number > 0)
            return number;
    }
    shortage_note(errno);
    return 0;
}

enum grapnel_status status_from_errno(int number)
{
    return number == ENOENT || number == ENOTDIR ? GRAPNEL_NOT_FOUND
           : number == EACCES || number == EPERM ? GRAPNEL_DENIED
           : number == ENOMEM                    ? GRAPNEL_NO_MEMORY
                                                 : GRAPNEL_SYSTEM_ERROR;
}
