/* A machine from a kdump-compressed file, whose pages libkdumpfile reads. */
#include "core/base/error.h"
#include "outside/support/files.h"
#include "outside/support/optional_library.h"
#include "outside/target/kernel/kdump_file.h"
#include "outside/target/kernel/kernel.h"

#include <libkdumpfile/kdumpfile.h>

static const struct optional_library libkdumpfile = {
    "read a kdump-compressed file",
    "libkdumpfile10, or a later one",
    {"libkdumpfile.so.12", "libkdumpfile.so.11", "libkdumpfile.so.10"},
};

struct kdump {
    struct machine machine;
    int fd;
    void *library;
    kdump_ctx_t *context;
};

bool kernel_is_kdump(const char *path)
{
    AUTO_CLOSE int fd = file_open_regular(path);
    return kdump_file_form(fd) != KDUMP_FORM_NONE;
}

static enum grapnel_status fail_as_library(struct kdump *dump, struct grapnel_error *error)
{
    return FAIL(error, GRAPNEL_BAD_FORMAT, dump->machine.name, " is cut short or damaged: ",
                FUNCTION_IN(dump->library, kdump_get_err)(dump->context) ?: "no reason is given", "\n",
                "copy or dump it again");
}

static bool read_physical(struct machine *machine, uint64_t physical, void *into, size_t size)
{
    struct kdump *dump = (struct kdump *)machine;
    kdump_status status =
        FUNCTION_IN(dump->library, kdump_read)(dump->context, KDUMP_MACHPHYSADDR, physical, into, &size);
    /* Pages are left out on purpose too. */
    if (status != KDUMP_OK && status != KDUMP_ERR_NODATA && machine->trouble.status == GRAPNEL_OK)
        fail_as_library(dump, &machine->trouble);
    return status == KDUMP_OK;
}

static void close_dump(struct machine *machine)
{
    struct kdump *dump = (struct kdump *)machine;
    if (dump->context)
        FUNCTION_IN(dump->library, kdump_free)(dump->context);
    close_at(&dump->fd);
}

static enum grapnel_status read_dump(struct kdump *dump, struct grapnel_error *error)
{
    TRY(optional_library_open(&libkdumpfile, &dump->library, error));
    TRY(kdump_file_prepare(&dump->fd, &dump->machine, error));
    dump->context = FUNCTION_IN(dump->library, kdump_new)();
    if (!dump->context)
        return FAIL_NO_MEMORY(error);
    /* A mapping would fault past the end of a file that is cut short. */
    const kdump_attr_t never = {KDUMP_NUMBER, {.number = KDUMP_MMAP_NEVER}};
    FUNCTION_IN(dump->library, kdump_set_attr)(dump->context, KDUMP_ATTR_FILE_MMAP_POLICY, &never);
    if (FUNCTION_IN(dump->library, kdump_open_fdset)(dump->context, 1, &dump->fd) != KDUMP_OK)
        return fail_as_library(dump, error);
    return GRAPNEL_OK;
}

enum grapnel_status kernel_open_kdump(const struct target_options *options, struct target **target,
                                      struct grapnel_error *error)
{
    struct kdump *dump = malloc(sizeof *dump);
    if (!dump)
        return FAIL_NO_MEMORY(error);
    *dump = (struct kdump){.machine = {.read = read_physical, .close = close_dump, .name = options->core},
                           .fd = file_open_regular(options->core)};
    enum grapnel_status status = read_dump(dump, error);
    if (status == GRAPNEL_OK)
        return kernel_open(options, &dump->machine, target, error);
    machine_free(&dump->machine);
    return status;
}
