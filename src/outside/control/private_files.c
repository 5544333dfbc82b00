#include "outside/control/private_files.h"

#include "core/base/error.h"
#include "core/base/system.h"
#include "core/layout/invitation.h"
#include "outside/support/files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum grapnel_status private_file_find(const char *name, char path[PATH_MAX], struct grapnel_error *error)
{
    char command[PATH_MAX];
    if (!system_read_link("/proc/self/exe", command, sizeof command) &&
        !realpath((const char *)getauxval(AT_EXECFN), command))
        return FAIL(error, GRAPNEL_SYSTEM_ERROR, "cannot tell where grapnel is installed\n", "mount /proc");
    char expected[PATH_MAX];
    snprintf(expected, sizeof expected, "%s/" GRAPNEL_PRIVATE_DIRECTORY "/%s", dirname(command), name);
    if (!realpath(expected, path))
        return FAIL(error, GRAPNEL_SYSTEM_ERROR, "cannot find ", expected, ": ", strerror(errno), "\n",
                    "install grapnel again, or move its whole prefix and not the command alone");
    return GRAPNEL_OK;
}

static bool is_readable_by_all(const char *file)
{
    char path[PATH_MAX];
    text_copy(path, sizeof path, file);
    struct stat status;
    for (mode_t needed = S_IROTH; path[0]; needed = S_IXOTH, *strrchr(path, '/') = '\0')
        if (stat(path, &status) != 0 || !(status.st_mode & needed))
            return false;
    return true;
}

static bool copy_file(const char *from, const char *to)
{
    AUTO_CLOSE int source = open(from, O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int target = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    ssize_t copied;
    do
        copied = sendfile(target, source, NULL, 1 << 30);
    while (copied > 0);
    return copied == 0 && fchmod(target, 0644) == 0;
}

static bool copy_agent_under(const char *parent, const char *original, struct agent_file *copy)
{
    struct statvfs mount;
    char directory[64];
    snprintf(directory, sizeof directory, "%s/grapnel-XXXXXX", parent);
    if (statvfs(parent, &mount) != 0 || (mount.f_flag & ST_NOEXEC) || !mkdtemp(directory))
        return false;
    snprintf(copy->path, sizeof copy->path, "%s/%s", directory, text_file_name(original));
    copy->is_copy = true;
    if (chmod(directory, 0755) == 0 && copy_file(original, copy->path))
        return true;
    agent_file_remove(copy);
    return false;
}

enum grapnel_status agent_file_prepare(struct agent_file *agent, const char *name, struct grapnel_error *error)
{
    char original[PATH_MAX];
    TRY(private_file_find(name, original, error));
    bool fits_preload = !strpbrk(original, " :$");
    bool needs_copy = !fits_preload || (geteuid() == 0 && !is_readable_by_all(original));
    if (needs_copy && (copy_agent_under("/tmp", original, agent) || copy_agent_under("/var/tmp", original, agent)))
        return GRAPNEL_OK;
    if (!fits_preload)
        return FAIL(error, GRAPNEL_UNSUPPORTED, "cannot preload ", original,
                    ": LD_PRELOAD cannot hold that path, and /tmp cannot take a copy\n",
                    "install grapnel under a path with no space, colon or dollar sign");
    text_copy(agent->path, sizeof agent->path, original);
    return GRAPNEL_OK;
}

void agent_file_remove(struct agent_file *agent)
{
    if (!agent->is_copy)
        return;
    unlink(agent->path);
    rmdir(dirname(agent->path));
    agent->is_copy = false;
}
