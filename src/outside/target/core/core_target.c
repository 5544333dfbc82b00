/* A process's core as a target. What the core leaves out, such as code, is read from the modules' files. */
#include "core/base/error.h"
#include "core/base/macros.h"
#include "outside/target/fault.h"
#include "outside/target/kinds.h"
#include "outside/target/registers.h"
#include "outside/target/user/user_target.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/stat.h>

/* In struct elf_prpsinfo. */
enum {
    INFO_PID_AT = 24,
    INFO_NAME_AT = 40,
    INFO_NAME_SIZE = 16
};

struct core_target {
    struct user_target user;
    struct core_file core;
    bool has_modules;
};

/* A file's data is not what the process had. */
static size_t read_from_file(struct core_target *dumped, uint64_t address, void *into, size_t size)
{
    struct target *target = &dumped->user.target;
    struct target_module *module = dumped->has_modules ? target_module_at(target, address) : NULL;
    struct loaded_module *loaded = module ? module->own : NULL;
    if (!loaded || (!loaded->is_opened && target_module_file(target, module, NULL) != GRAPNEL_OK))
        return 0;
    const Elf64_Phdr *segment = image_segment_at(&loaded->file.image, address);
    const struct core_segment *own = core_file_segment_at(&dumped->core, address);
    bool was_dumped = own && address - own->address < own->file_size;
    return segment && !(segment->p_flags & PF_W && was_dumped) ? file_image_read(&loaded->file, address, into, size)
                                                               : 0;
}

static size_t read_core(struct target *target, uint64_t address, void *into, size_t size)
{
    struct core_target *dumped = (struct core_target *)target;
    size_t done = 0;
    for (size_t count = 1; count && done < size; done += count) {
        char *rest = (char *)into + done;
        if (!(count = core_file_read(&dumped->core, address + done, rest, size - done)))
            count = read_from_file(dumped, address + done, rest, size - done);
    }
    return done;
}

static void close_core(struct target *target)
{
    struct core_target *dumped = (struct core_target *)target;
    user_close(&dumped->user);
    core_file_close(&dumped->core);
}

static bool is_cut_off(const struct core_file *core, uint64_t address)
{
    const struct core_segment *segment = core_file_segment_at(core, address);
    return segment && segment->offset + segment->file_size > core->size;
}

static enum grapnel_status walk_core(struct target *target, struct target_thread *threads, size_t count,
                                     struct grapnel_error *error)
{
    const struct core_file *core = &((struct core_target *)target)->core;
    for (struct target_thread *thread = threads; thread < threads + count; thread++) {
        bool is_cut = is_cut_off(core, thread->registers.value[target->cpu->sp]);
        thread->unreadable_because = is_cut ? "the core is cut short, and lacks this stack" : NULL;
        TRY(target_walk_from(target, thread, &target->memory, NULL, error));
    }
    return GRAPNEL_OK;
}

static void read_process_info(struct target *target, const struct core_note *note)
{
    struct cursor info = note ? note->content : cursor_over(NULL, 0, 0);
    cursor_take(&info, INFO_PID_AT);
    target->pid = (int)cursor_signed(&info, 4);
    cursor_take(&info, INFO_NAME_AT - INFO_PID_AT - 4);
    const char *name = (const char *)cursor_take(&info, INFO_NAME_SIZE);
    target->name = name ? arena_string(&target->arena, name, INFO_NAME_SIZE) : NULL;
}

/* The thread that took the signal is first, but the kernel writes the signal into every thread's note. gcore writes the
 * one that it stopped the process with. */
static bool read_threads(struct target *target, const struct core_file *core)
{
    VECTOR_FOR_EACH (note, &core->notes) {
        struct cursor content = note->content;
        if (note->type == NT_ARM_TLS && !strcmp(note->owner, "LINUX") && target->threads.count)
            registers_add_thread_pointer(core->cpu, cursor_unsigned(&content, sizeof(uint64_t)),
                                         &target->threads.items[target->threads.count - 1]);
        struct target_thread thread = {0};
        if (note->type != NT_PRSTATUS || strcmp(note->owner, "CORE") != 0 ||
            !core_note_thread(core->cpu, content, &target->moment, &thread))
            continue;
        if (target->threads.count || thread.signal == SIGSTOP)
            thread.signal = 0;
        thread.system_call = registers_system_call(core->cpu, &thread, &target->moment);
        thread.name = thread.tid == target->pid ? target->name : NULL;
        if (!VECTOR_ADD(&target->threads, thread))
            return false;
    }
    const struct core_note *info = core_file_note(core, "CORE", NT_SIGINFO);
    if (info && target->threads.count && target->threads.items[0].signal)
        fault_describe(target, info->content, &target->threads.items[0]);
    return true;
}

static enum grapnel_status read_modules(struct core_target *dumped, struct grapnel_error *error)
{
    const struct core_file *core = &dumped->core;
    const struct core_note *vector = core_file_note(core, "CORE", NT_AUXV);
    const struct core_note *files = core_file_note(core, "CORE", NT_FILE);
    if (vector)
        user_read_auxiliary(&dumped->user, vector->content);
    if (!files)
        return user_modules_from_loader(&dumped->user, error);
    CLEANUP(mappings_free) struct mapping_list list = {0};
    if (!mappings_from_note(&list, files->content))
        return FAIL_NO_MEMORY(error);
    VECTOR_FOR_EACH (mapping, &list.mappings) {
        const struct core_segment *segment = core_file_segment_at(core, mapping->start);
        mapping->is_executable = segment && segment->flags & PF_X;
    }
    return user_modules_from_mappings(&dumped->user, &list, error);
}

enum grapnel_status core_target_open(const struct target_options *options, struct core_file *core,
                                     struct target **target, struct grapnel_error *error)
{
    static const struct target_operations operations = {
        .read = read_core, .close = close_core, .walk = walk_core, .open_module = user_open_module};
    struct core_target *dumped = target_create(sizeof *dumped, &operations, options);
    if (!dumped) {
        core_file_close(core);
        return FAIL_NO_MEMORY(error);
    }
    struct target *opened = *target = &dumped->user.target;
    dumped->core = *core;
    opened->cpu = core->cpu;
    struct stat file;
    dumped->user.dumped_at = stat(core->path, &file) == 0 ? GREATER(file.st_mtime, 1) : INT64_MAX;
    read_process_info(opened, core_file_note(core, "CORE", NT_PRPSINFO));
    if (!read_threads(opened, core))
        return FAIL_NO_MEMORY(error);

    static const char advice[] = "check `ulimit -c`, the free space where it was written, and how it was copied";
    opened->is_partial = core->size < core->promised_size;
    if (!opened->threads.count)
        return FAIL(error, GRAPNEL_BAD_FORMAT, "cannot read ", core->path, ": it is ",
                    opened->is_partial ? "truncated" : "damaged", ", and has no thread's registers\n", advice);
    if (opened->is_partial)
        target_warn(opened, "%s is truncated: it has %" PRIu64 " of %" PRIu64 " bytes\n%s", core->path, core->size,
                    core->promised_size, advice);
    TRY(read_modules(dumped, error));
    dumped->has_modules = true;
    /* Pages that were not there may now come from files. */
    table_free(&opened->pages, NULL);
    return GRAPNEL_OK;
}
