/* Lists modules from the loader's own list, as debuggers do. For cores with no NT_FILE, such as qemu-user writes, and
 * for stubs that give no files. */
#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/system.h"
#include "outside/target/link_map.h"
#include "outside/target/user/user_target.h"

#include <limits.h>

/* Whether the file can be the program that ran: only its entry point is known. */
static bool shape_of_program(struct user_target *user, const char *path, struct module_shape *shape)
{
    uint64_t start = ROUND_DOWN(user->auxiliary.segments, SMALL_PAGE);
    return start && (user_shape_in_memory(user, start, shape) || user_shape_in_file(user, path, true, start, shape)) &&
           shape->entry == user->auxiliary.entry;
}

static bool add_library(struct user_target *user, const struct link_entry *link)
{
    char path[PATH_MAX];
    user_read_path(user, link->name, path);
    if (!link->bias || link->bias == user->auxiliary.vdso)
        return true;
    struct module_shape shape;
    if (user_shape_in_memory(user, link->bias, &shape) ||
        (user_shape_in_file(user, path, false, link->bias, &shape) && shape.dynamic == link->dynamic))
        return user_add_module(user, path, &shape);
    /* All that is known is that its code comes before its dynamic section. */
    shape = (struct module_shape){.start = link->bias, .end = link->dynamic, .bias = link->bias};
    return !path[0] || shape.start >= shape.end || user_add_module(user, path, &shape);
}

enum grapnel_status user_modules_from_loader(struct user_target *user, struct grapnel_error *error)
{
    struct target *target = &user->target;
    target->modules.count = 0;
    char path[PATH_MAX];
    user_read_path(user, user->auxiliary.file_name, path);
    const char *program = target->options.executable ? target->options.executable : path;
    struct module_shape shape;
    if (!shape_of_program(user, program, &shape)) {
        target->is_partial = true;
        target_warn(target, "%s is missing or is not the program that ran, so no module is known\ngive it with --exe",
                    program[0] ? program : "the executable");
        return user_finish_modules(user, error);
    }
    struct link_entry link;
    link_map_start(target, shape.dynamic, &link);
    bool has_room = user_add_module(user, program, &shape);
    while (has_room && link_map_next(target, &link))
        has_room = link.dynamic == shape.dynamic || add_library(user, &link);
    return has_room ? user_finish_modules(user, error) : FAIL_NO_MEMORY(error);
}
