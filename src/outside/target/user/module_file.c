/* Finds the file that a module was loaded from. One of another build is never used. */
#include "core/base/error.h"
#include "core/base/system.h"
#include "core/base/text.h"
#include "outside/support/files.h"
#include "outside/symbols/rooted_path.h"
#include "outside/target/user/rebuild.h"
#include "outside/target/user/user_target.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

struct search {
    struct user_target *user;
    const struct target_module *module;
    const struct loaded_module *loaded;
    struct elf_file file;
    bool met_other_build;
};

/* Without a build id, the first page stands for it: it has the size of every segment, and often a Go build id. */
static bool is_same_build(const struct search *search)
{
    const struct loaded_module *loaded = search->loaded;
    struct target *target = &search->user->target;
    if (loaded->build_id.hex[0])
        return !strcmp(loaded->build_id.hex, search->file.build_id.hex);
    CLEANUP(file_image_close) struct file_image laid_out;
    if (!file_image_open(&laid_out, &search->file, search->module->bias))
        return false;
    const struct target_module *module = search->module;
    struct module_shape shape;
    if (!loaded->has_header_in_memory)
        return user_shape_in_file(search->user, module->path, loaded->is_program, module->start, &shape) &&
               shape.end == module->end;
    const Elf64_Phdr *first = image_segment(&laid_out.image, PT_LOAD);
    size_t size = first ? LESSER(LESSER(first->p_filesz, laid_out.bytes.left), (size_t)SMALL_PAGE) : 0;
    const void *page = target->memory.view(&target->memory, module->start, size);
    return size && page && !memcmp(page, laid_out.bytes.data, size);
}

static bool keep_if_same(struct search *search)
{
    if (is_same_build(search))
        return true;
    search->met_other_build = true;
    elf_file_close(&search->file);
    return false;
}

__attribute__((format(printf, 2, 3))) static bool try_path(struct search *search, const char *format, ...)
{
    char path[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    return elf_file_adopt(&search->file, file_open_regular(path), path, NULL) == GRAPNEL_OK && keep_if_same(search);
}

static bool try_under(struct search *search, const char *root)
{
    return rooted_open_elf(&search->file, root, search->module->path, NULL) == GRAPNEL_OK && keep_if_same(search);
}

static bool try_given_executable(struct search *search)
{
    struct target *target = &search->user->target;
    const char *given = target->options.executable;
    struct grapnel_error error;
    if (elf_file_adopt(&search->file, file_open_regular(given), given, &error) != GRAPNEL_OK)
        target_warn(target, "%s", error.message);
    else if (!keep_if_same(search))
        target_warn(target, "%s is not the program that ran, and is not used\ngive --exe the build of %s%s%s", given,
                    search->module->path, search->loaded->build_id.hex[0] ? " with build id " : " that ran",
                    search->loaded->build_id.hex);
    target->is_partial |= !search->file.elf;
    return search->file.elf;
}

static bool find_file(struct search *search)
{
    struct user_target *user = search->user;
    const struct target_options *options = &user->target.options;
    const struct loaded_module *loaded = search->loaded;
    const char *path = search->module->path;
    int pid = user->proc_pid;
    if (loaded->is_program && options->executable && try_given_executable(search))
        return true;
    /* These two are the very file, even if it is deleted. The first needs CAP_SYS_ADMIN. */
    if (pid && (try_path(search, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, search->module->start,
                         loaded->first_mapping_end) ||
                (loaded->is_program && try_path(search, "/proc/%d/exe", pid))))
        return true;
    if (loaded->is_deleted && !loaded->build_id.hex[0])
        return false;
    char root[32];
    snprintf(root, sizeof root, "/proc/%d/root", pid);
    return (options->sysroot && try_under(search, options->sysroot)) || (pid && try_under(search, root)) ||
           ((loaded->has_header_in_memory || !options->sysroot) && try_path(search, "%s", path)) ||
           (user->fetch && user->fetch(user, path, &search->file) && keep_if_same(search));
}

static void warn_if_unsure(const struct search *search)
{
    struct user_target *user = search->user;
    struct stat file;
    if (search->loaded->build_id.hex[0] || !user->dumped_at || fstat(search->file.fd, &file) != 0 ||
        file.st_mtime <= user->dumped_at)
        return;
    target_warn(&user->target,
                "%s is newer than the core, which has no build id for it\nif it was rebuilt, its names are wrong",
                search->file.path);
}

static void warn_of_loss(const struct search *search, bool is_rebuilt)
{
    struct target *target = &search->user->target;
    const char *id = search->loaded->build_id.hex;
    /* The file may be fine: it is the target that is damaged, and that has been said. */
    if (target->is_partial && !search->user->lacks_only_files && !search->loaded->has_header_in_memory &&
        !target->options.executable)
        return;
    /* A live process that has outlasted an upgrade is normal, and has its code in memory. */
    if (search->user->dumped_at && !target->is_partial)
        target->is_partial = search->user->lacks_only_files = true;
    target_warn(target, "%s %s, so %s\nuse %s to give the file that was loaded%s%s", search->module->path,
                search->met_other_build || search->loaded->is_deleted ? "has changed since it was loaded"
                                                                      : "is missing",
                is_rebuilt ? "it was read from memory and may lack names" : "its frames may lack names and callers",
                search->loaded->is_program ? "--exe" : "--sysroot", id[0] ? ", with build id " : "", id);
}

static struct module *adopt_file(struct search *search)
{
    struct target *target = &search->user->target;
    const struct target_module *module = search->module;
    if (!strcmp(module->path, VDSO_PATH)) {
        rebuild_whole(target, module, &search->file);
    } else if (find_file(search)) {
        warn_if_unsure(search);
    } else {
        warn_of_loss(search, rebuild_from_segments(target, module, &search->file));
        search->file.build_id = search->loaded->build_id;
    }
    if (search->file.elf)
        return module_set_adopt(&target->files, module->path, &search->file, search->user->proc_pid);
    struct module *lost = module_set_add(&target->files, module->path, &search->loaded->build_id, 0);
    /* With a build id, its debug file may still give names. Without, whatever is at that path would be taken for it. */
    if (lost && !search->loaded->build_id.hex[0] && !lost->is_loaded)
        lost->is_loaded = lost->is_lost = true;
    return lost;
}

enum grapnel_status user_open_module(struct target *target, struct target_module *module, struct grapnel_error *error)
{
    struct loaded_module *loaded = module->own;
    struct search search = {(struct user_target *)target, module, loaded, {.fd = -1}, false};
    loaded->is_opened = true;
    struct module *file = loaded->module = module->module = adopt_file(&search);
    if (!file)
        return FAIL_NO_MEMORY(error);
    TRY(module_load(file, error));
    if (file->symbols && target->options.skips_libc_lines && symbols_are_from_package(file->symbols) &&
        (!strcmp(file->short_name, "libc") || text_after(file->short_name, "ld-linux")))
        file->lookup_flags |= GRAPNEL_SYMBOLS_ONLY;
    if (!file->symbols || !file_image_open(&loaded->file, symbols_file(file->symbols), module->bias))
        loaded->lost_because = arena_print(&target->arena, "%s has changed or is missing, and its unwind table with it",
                                           text_file_name(module->path));
    return GRAPNEL_OK;
}
