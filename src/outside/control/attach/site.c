#include "outside/control/attach/site.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/system.h"
#include "core/base/text.h"
#include "core/image/dynamic.h"
#include "outside/control/command.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>

#define WITHOUT_ATTACHING "`grapnel threads -p PID` without --duration lists its threads as they are"

enum {
    ROOM_ALIGNMENT = 16
};

/* The modules that are never unloaded. */
struct permanent_modules {
    const struct target_module *libc, *loader, *program;
    size_t libc_count;
};

bool attach_site_image(struct target *target, const struct target_module *module, struct image *image)
{
    return module && image_from_header(image, &target->memory, module->start, module->bias);
}

static struct extent extent_of(const struct target_module *module)
{
    return module ? (struct extent){module->start, module->end} : (struct extent){0};
}

static struct permanent_modules find_permanent(const struct process_target *process)
{
    const struct target *target = &process->user.target;
    struct permanent_modules found = {.program = target_module_at(target, process->user.auxiliary.entry)};
    VECTOR_FOR_EACH (module, &target->modules) {
        const char *name = text_file_name(module->path);
        if (text_after(name, "libc.so.6") || text_after(name, "libc-2.")) {
            found.libc = module;
            found.libc_count++;
        } else if (program_is_loader(name)) {
            found.loader = module;
        }
    }
    return found;
}

static enum grapnel_status explain_lack_of_libc(const struct process_target *process, struct grapnel_error *error)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/exe", process->user.proc_pid);
    enum program_kind kind = program_classify(AT_FDCWD, path);
    const char *cause = kind == PROGRAM_PRIVILEGED ? NULL : program_obstacle(kind).cause;
    return FAIL(error, GRAPNEL_UNSUPPORTED, cause ? cause : "it has not loaded glibc", "\n" WITHOUT_ATTACHING);
}

static bool find_symbol(const struct dynamic *dynamic, const char *name, struct dynamic_symbol *symbol)
{
    return dynamic_find_export(dynamic, name, dynamic_hash(name), NULL, symbol);
}

static struct extent extent_of_symbol(const struct image *image, const struct dynamic_symbol *symbol)
{
    uint64_t start = image->bias + symbol->entry.st_value;
    return (struct extent){start, start + symbol->entry.st_size};
}

static bool find_functions(const struct image *libc, const struct dynamic *dynamic, struct attach_site *site)
{
    struct dynamic_symbol symbol;
#define FIND(name)                                                                                                     \
    if (!find_symbol(dynamic, #name, &symbol))                                                                         \
        return false;                                                                                                  \
    site->functions.name = libc->bias + symbol.entry.st_value;
    SITE_FUNCTIONS(FIND)
    if (!find_symbol(dynamic, "dl_iterate_phdr", &symbol))
        return false;
    site->iterator = extent_of_symbol(libc, &symbol);
    if (!find_symbol(dynamic, "fork", &symbol))
        return false;
    site->fork = extent_of_symbol(libc, &symbol);
    /* One file has them all, in whatever order. */
    static const char *const heap_functions[] = {"malloc",   "free",           "calloc",      "realloc",
                                                 "memalign", "posix_memalign", "malloc_trim", "malloc_info"};
    site->heap.start = UINT64_MAX;
    for (size_t i = 0; i < LENGTH_OF(heap_functions) && find_symbol(dynamic, heap_functions[i], &symbol); i++) {
        struct extent function = extent_of_symbol(libc, &symbol);
        site->heap = (struct extent){LESSER(site->heap.start, function.start), GREATER(site->heap.end, function.end)};
    }

    struct dynamic_symbol error_number;
    if (!find_symbol(dynamic, "errno", &error_number) || !find_symbol(dynamic, "__libc_dlerror_result", &symbol))
        return false;
    site->dlerror_offset = symbol.entry.st_value - error_number.entry.st_value;
    return true;
}

/* libc describes its fields for debuggers: the size in bits, the count, and the offset. */
static uint32_t find_tid_offset(struct target *target, const struct image *libc, const struct dynamic *dynamic)
{
    struct dynamic_symbol symbol;
    uint32_t field[3];
    return find_symbol(dynamic, "_thread_db_pthread_tid", &symbol) &&
                   memory_read(&target->memory, libc->bias + symbol.entry.st_value, field, sizeof field)
               ? field[2]
               : 0;
}

/* libc calls malloc through a slot, so that another can take its place. */
static struct extent find_allocator(struct target *target, const struct image *libc, struct dynamic dynamic)
{
    for (struct dynamic_import import; dynamic_next_import(&dynamic, target->cpu, &import);) {
        uint64_t address = 0;
        if (!strcmp(dynamic_import_name(&dynamic, &import), "malloc") &&
            memory_read(&target->memory, libc->bias + import.offset, &address, sizeof address) &&
            !image_segment_at(libc, address))
            return extent_of(target_module_at(target, address));
    }
    return (struct extent){0};
}

/* Empty if the module does not export it. */
static struct extent find_export(struct target *target, const struct target_module *module, const char *name)
{
    struct image image;
    struct dynamic dynamic;
    struct dynamic_symbol symbol;
    if (!attach_site_image(target, module, &image) || !dynamic_open(&image, &dynamic) ||
        !find_symbol(&dynamic, name, &symbol))
        return (struct extent){0};
    return extent_of_symbol(&image, &symbol);
}

/* Where the loader keeps them is private, but nowhere else has it three recursive mutexes in a row. Three that are held
 * can pass for such a row a few words earlier, so the search goes backwards. */
static bool find_loader_locks(struct target *target, const struct target_module *loader, struct attach_site *site)
{
    struct extent state = find_export(target, loader, "_rtld_global");
    pthread_mutex_t row[LOADER_LOCKS];
    for (uint64_t end = state.end; end >= state.start + sizeof row; end -= _Alignof(pthread_mutex_t)) {
        if (!memory_read(&target->memory, end - sizeof row, row, sizeof row))
            return false;
        size_t found = 0;
        for (; found < LOADER_LOCKS && row[found].__data.__kind == PTHREAD_MUTEX_RECURSIVE; found++)
            site->loader_locks[found] = end - sizeof row + found * sizeof(pthread_mutex_t);
        if (found == LOADER_LOCKS)
            return true;
    }
    return false;
}

/* As tcmalloc does when its heap grows. jemalloc and the sanitizers take their backtraces outside their locks. */
static bool unwinds_under_its_lock(struct target *target, const struct target_module *allocator)
{
    struct image image;
    struct dynamic dynamic;
    if (find_export(target, allocator, "mallctl").start ||
        find_export(target, allocator, "__sanitizer_get_allocated_size").start ||
        !attach_site_image(target, allocator, &image) || !dynamic_open(&image, &dynamic))
        return false;
    for (struct dynamic_import import; dynamic_next_import(&dynamic, target->cpu, &import);) {
        const char *name = dynamic_import_name(&dynamic, &import);
        if (!strcmp(name, "dl_iterate_phdr") || text_after(name, "_UL") || text_after(name, "unw_"))
            return true;
    }
    return false;
}

/* One of these may suspend a thread that has malloc's lock, and then wait for one that is on an errand and wants it. */
static bool has_suspending_collector(struct target *target)
{
    static const char *const names[] = {
        "GC_get_suspend_signal",                /* Boehm's */
        "thread_suspendAll",                    /* D's */
        "mono_gc_collect", "gc_stop_the_world", /* SBCL's */
    };
    VECTOR_FOR_EACH (module, &target->modules)
        for (size_t i = 0; i < LENGTH_OF(names); i++)
            if (find_export(target, module, names[i]).start)
                return true;
    return false;
}

/* The last `size` bytes of the last page of a segment with that flag, if no segment has them; or 0. */
static uint64_t room_after_segment(const struct image *image, uint32_t flag, size_t size)
{
    for (size_t i = image->segment_count; i-- > 0;) {
        const Elf64_Phdr *segment = &image->segments[i];
        uint64_t end = image->bias + segment->p_vaddr + segment->p_memsz;
        uint64_t page_end = ROUND_UP(end, SMALL_PAGE);
        uint64_t room = ROUND_DOWN(page_end - size, ROOM_ALIGNMENT);
        if (segment->p_type == PT_LOAD && (segment->p_flags & flag))
            return room >= end && !image_segment_at(image, room) && !image_segment_at(image, page_end - 1) ? room : 0;
    }
    return 0;
}

uint8_t attach_site_code_byte(const struct attach_site *site, size_t index)
{
    uint64_t gate = MAILBOX(site, gate);
    size_t end = (size_t)(errand_code_end - errand_code) - sizeof gate;
    return index < end ? errand_code[index] : ((const uint8_t *)&gate)[index - end];
}

/* Another tool may have had the same idea; and a command that was killed may have left a part of ours. */
static bool is_free_for_code(struct target *target, const struct attach_site *site, uint64_t room, size_t size)
{
    const uint8_t *bytes = room ? target->memory.view(&target->memory, room, size) : NULL;
    for (size_t i = 0; bytes && i < size; i++)
        if (bytes[i] && bytes[i] != attach_site_code_byte(site, i))
            return false;
    return bytes != NULL;
}

static bool find_room(struct target *target, const struct permanent_modules *modules, struct attach_site *site)
{
    const size_t code_size = (size_t)(errand_code_end - errand_code);
    const struct target_module *candidates[] = {modules->libc, modules->loader, modules->program};
    struct image image;
    /* The loader's first allocations come from the end of its own data. */
    for (size_t i = 0; i < LENGTH_OF(candidates) && !site->mailbox; i++)
        if (candidates[i] != modules->loader && attach_site_image(target, candidates[i], &image))
            site->mailbox = room_after_segment(&image, PF_W, sizeof(struct mailbox));
    for (size_t i = 0; i < LENGTH_OF(candidates) && !site->code.start; i++) {
        uint64_t room =
            attach_site_image(target, candidates[i], &image) ? room_after_segment(&image, PF_X, code_size) : 0;
        if (is_free_for_code(target, site, room, code_size))
            site->code = (struct extent){room, room + code_size};
    }
    return site->code.start && site->mailbox;
}

enum grapnel_status attach_site_survey(struct process_target *process, struct attach_site *site,
                                       struct grapnel_error *error)
{
    struct target *target = &process->user.target;
    struct permanent_modules modules = find_permanent(process);
    if (!modules.libc || !modules.loader)
        return explain_lack_of_libc(process, error);
    if (modules.libc_count > 1)
        return FAIL(error, GRAPNEL_UNSUPPORTED,
                    "it has more than one libc, as after dlmopen or under an emulator\n" WITHOUT_ATTACHING);
    *site = (struct attach_site){.libc = extent_of(modules.libc), .loader = extent_of(modules.loader)};
    /* Where the vDSO lies between the loader's code and its data. */
    if (extent_holds(site->loader, process->user.auxiliary.vdso))
        site->loader.end = process->user.auxiliary.vdso;

    Elf64_Ehdr header;
    if (!memory_read(&target->memory, site->libc.start, &header, sizeof header) ||
        header.e_machine != target->cpu->elf_machine)
        return FAIL(error, GRAPNEL_UNSUPPORTED, program_obstacle(PROGRAM_FOREIGN_CPU).cause, "\n" WITHOUT_ATTACHING);
    struct image libc;
    struct dynamic dynamic;
    if (!attach_site_image(target, modules.libc, &libc) || !dynamic_open(&libc, &dynamic) ||
        !find_functions(&libc, &dynamic, site) || !find_loader_locks(target, modules.loader, site))
        return FAIL(error, GRAPNEL_UNSUPPORTED,
                    "its glibc is older than 2.35, or lacks a symbol that attaching needs\n" WITHOUT_ATTACHING);
    site->tid_offset = find_tid_offset(target, &libc, &dynamic);
    site->allocator = find_allocator(target, &libc, dynamic);
    const struct target_module *allocator = target_module_at(target, site->allocator.start);
    site->allocator_wraps_fork = find_export(target, allocator, "fork").start;
    site->allocator_unwinds = unwinds_under_its_lock(target, allocator);
    site->has_suspending_collector = has_suspending_collector(target);
    struct image program;
    if (attach_site_image(target, modules.program, &program) && image_is_go(&program))
        site->go_program = extent_of(modules.program);
    if (!find_room(target, &modules, site))
        return FAIL(error, GRAPNEL_UNSUPPORTED, "its program, libc and loader leave no room at the end of a page\n",
                    START_UNDER_GRAPNEL);
    return GRAPNEL_OK;
}
