/* Tells which kind of target the options name. */
#include "core/base/error.h"
#include "outside/support/files.h"
#include "outside/support/shortage.h"
#include "outside/target/kernel/kernel.h"
#include "outside/target/kinds.h"

#include <sys/stat.h>

static enum grapnel_status open_core(const struct target_options *options, struct target **target,
                                     struct grapnel_error *error)
{
    if (kernel_is_kdump(options->core))
        return kernel_open_kdump(options, target, error);
    struct core_file core;
    enum grapnel_status status = core_file_open(&core, options->core, error);
    if (status != GRAPNEL_OK) {
        core_file_close(&core);
        return status;
    }
    return (kernel_is_core(&core) ? kernel_open_core : core_target_open)(options, &core, target, error);
}

static enum grapnel_status open_remote(const struct target_options *options, struct target **target,
                                       struct grapnel_error *error)
{
    struct stub stub;
    enum grapnel_status status = stub_open(&stub, options->remote, options->interrupt_fd, error);
    if (status != GRAPNEL_OK) {
        stub_close(&stub, !options->keeps_stopped);
        return status;
    }
    return (kernel_is_stub(&stub) ? kernel_open_stub : remote_target_open)(options, &stub, target, error);
}

enum grapnel_status target_open(const struct target_options *options, struct target **target,
                                struct grapnel_error *error)
{
    *target = NULL;
    struct stat root;
    if (options->sysroot && (stat(options->sysroot, &root) != 0 || !S_ISDIR(root.st_mode)))
        return FAIL(error, GRAPNEL_NOT_FOUND, "there is no directory ", options->sysroot, "\n",
                    "give --sysroot the one that stands for the target's /");
    uint64_t mark = shortage_mark();
    enum grapnel_status status = options->core     ? open_core(options, target, error)
                                 : options->remote ? open_remote(options, target, error)
                                 : options->file   ? file_target_open(options, target, error)
                                                   : process_target_open(options, target, error);
    if (status != GRAPNEL_OK) {
        target_close(*target);
        *target = NULL;
        /* A file that did not open was taken for a process that has ended, or for damage. */
        int shortage = shortage_since(mark);
        if (shortage)
            return FAIL(error, status_from_errno(shortage), "cannot read the target: ", strerror(shortage));
    } else if (!(*target)->is_kernel && !options->file && (options->vmlinux || options->lists_tasks)) {
        target_warn(*target, "this is a process, so --vmlinux and --tasks have no effect");
    }
    return status;
}
