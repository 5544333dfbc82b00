/* A preload library over libc, in the styles that real ones have. It logs with stdio, which calls what it overrides. */
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

#ifdef OVERRIDES_OPEN
int open(const char *path, int flags, ...)
{
    fprintf(stderr, "open %s\n", path);
    return NEXT(open)(path, flags, 0);
}
#elif defined(OVERRIDES_READ)
ssize_t read(int fd, void *buffer, size_t size)
{
    fprintf(stderr, "read\n");
    return NEXT(read)(fd, buffer, size);
}
#elif defined(OVERRIDES_SBRK)
void *sbrk(intptr_t size)
{
    void *volatile scratch = malloc(5000);
    free(scratch);
    return NEXT(sbrk)(size);
}
#elif defined(OVERRIDES_STAT)
/* Each drops a path's first byte and goes on by a tail call, and libc's stat jumps to its fstatat. */
int stat(const char *path, struct stat *status)
{
    return NEXT(stat)(path + 1, status);
}

int fstatat(int directory, const char *path, struct stat *status, int flags)
{
    return NEXT(fstatat)(directory, path + (*path != '\0'), status, flags);
}
#else
ssize_t write(int fd, const void *buffer, size_t size)
{
    fprintf(stderr, "write %zu\n", size);
    return NEXT(write)(fd, buffer, size);
}
#endif

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
