#include "outside/symbols/rooted_path.h"

#include "outside/support/files.h"
#include "outside/support/shortage.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum {
    MAX_LINKS = 40 /* as in the kernel */
};

static bool fits(int length)
{
    errno = ENAMETOOLONG;
    return length >= 0 && length < PATH_MAX;
}

/* Gives `root` and then the real path. openat2 could open the file, but debug files are sought beside its real name. */
static bool resolve(const char *root, const char *path, char found[static PATH_MAX])
{
    char pending[PATH_MAX];
    if (!fits(snprintf(pending, PATH_MAX, "%s", path)) || !fits(snprintf(found, PATH_MAX, "%s", root)))
        return false;
    char *const top = found + strlen(root);
    int links = 0;
    for (const char *rest = pending; *(rest += strspn(rest, "/"));) {
        const char *name = rest;
        int length = (int)strcspn(name, "/");
        rest += length;
        if (length <= 2 && strspn(name, ".") == (size_t)length) {
            char *last = length == 2 ? strrchr(top, '/') : NULL;
            if (last)
                *last = '\0';
            continue;
        }
        size_t used = strlen(found);
        if (!fits((int)used + snprintf(found + used, PATH_MAX - used, "/%.*s", length, name)))
            return false;
        char target[PATH_MAX];
        ssize_t size = NOTED(readlink(found, target, sizeof target - 1));
        if (size < 0 && errno == EINVAL) /* no link */
            continue;
        if (size < 0 || !fits((int)size + snprintf(target + size, PATH_MAX - (size_t)size, "%s", rest)))
            return false;
        if (++links > MAX_LINKS) {
            errno = ELOOP;
            return false;
        }
        *(target[0] == '/' ? top : found + used) = '\0';
        rest = memcpy(pending, target, strlen(target) + 1);
    }
    return true;
}

const char *rooted_real_path(const char *root, const char *path, char buffer[static PATH_MAX])
{
    bool is_found = root[0] ? resolve(root, path, buffer) : realpath(path, buffer) != NULL;
    shortage_note(is_found ? 0 : errno);
    return is_found ? buffer + strlen(root) : path;
}

int rooted_open(const char *root, const char *path, char host_path[static PATH_MAX])
{
    if (root[0] && resolve(root, path, host_path))
        return file_open_regular(host_path);
    int reason = errno;
    snprintf(host_path, PATH_MAX, "%s%s", root, path);
    errno = reason;
    return root[0] ? -1 : file_open_regular(path);
}

enum grapnel_status rooted_open_elf(struct elf_file *file, const char *root, const char *path,
                                    struct grapnel_error *error)
{
    char host_path[PATH_MAX];
    return elf_file_adopt(file, rooted_open(root, path, host_path), host_path, error);
}
