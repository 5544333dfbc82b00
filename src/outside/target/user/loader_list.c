/* Lists modules from the loader's own list, as debuggers do. For cores with no NT_FILE, such as qemu-user writes, and
 * for stubs that give no files. */
#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/system.h"
#include "core/image/dynamic.h"
#include "outside/target/user/user_target.h"

#include <limits.h>

enum {
    MAX_LINKS = 1 << 14,
    MAX_DYNAMIC = 16 << 10,
    FIRST_LINK_AT = 8 /* in struct r_debug */
};

/* The public part of struct link_map. */
struct link_entry {
    uint64_t bias, name, dynamic, next;
};

static void read_path(struct user_target *user, uint64_t address, char path[PATH_MAX])
{
    size_t length = 0;
    while (length < PATH_MAX - 1 && memory_read(&user->target.memory, address + length, &path[length], 1) &&
           path[length])
        length++;
    path[length] = '\0';
}

/* Whether the file can be the program that ran: only its entry point is known. */
static bool shape_of_program(struct user_target *user, const char *path, struct module_shape *shape)
{
    uint64_t start = ROUND_DOWN(user->auxiliary.segments, SMALL_PAGE);
    return start && (user_shape_in_memory(user, start, shape) || user_shape_in_file(user, path, true, start, shape)) &&
           shape->entry == user->auxiliary.entry;
}

static uint64_t first_link(struct user_target *user, uint64_t dynamic)
{
    uint8_t bytes[MAX_DYNAMIC];
    struct cursor section =
        cursor_over(bytes, dynamic ? target_read(&user->target, dynamic, bytes, sizeof bytes) : 0, 0);
    uint64_t debug = 0;
    uint64_t link = 0;
    if (dynamic_next_entry(&section, DT_DEBUG, &debug) && debug)
        memory_read(&user->target.memory, debug + FIRST_LINK_AT, &link, sizeof link);
    return link;
}

static bool add_library(struct user_target *user, const struct link_entry *link)
{
    char path[PATH_MAX];
    read_path(user, link->name, path);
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

enum grapnel_status user_modules_from_loader(struct user_target *user, const char *program, struct grapnel_error *error)
{
    struct target *target = &user->target;
    target->modules.count = 0;
    char path[PATH_MAX];
    read_path(user, user->auxiliary.file_name, path);
    const char *given = target->options.executable;
    program = program ? program : given ? given : path;
    struct module_shape shape;
    if (!shape_of_program(user, program, &shape)) {
        target->is_partial = true;
        target_warn(target, "%s is missing or is not the program that ran, so no module is known\ngive it with --exe",
                    program[0] ? program : "the executable");
        return user_finish_modules(user, error);
    }
    struct link_entry link = {.next = first_link(user, shape.dynamic)};
    bool has_room = user_add_module(user, program, &shape);
    for (int count = 0; has_room && count < MAX_LINKS && link.next; count++) {
        if (!memory_read(&target->memory, link.next, &link, sizeof link))
            break;
        has_room = link.dynamic == shape.dynamic || add_library(user, &link);
    }
    return has_room ? user_finish_modules(user, error) : FAIL_NO_MEMORY(error);
}
