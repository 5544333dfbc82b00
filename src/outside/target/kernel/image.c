/* Finds the kernel's image in a machine's memory, and where its names come from. */
#include "core/base/error.h"
#include "core/base/text.h"
#include "outside/support/files.h"
#include "outside/target/core/core_file.h"
#include "outside/target/kernel/kallsyms.h"
#include "outside/target/kernel/state.h"

/* Where _text is linked unless a kernel is configured otherwise, which only its vmlinux can tell. */
#define USUAL_LINK_ADDRESS UINT64_C(0xffffffff81000000)

enum {
    RODATA_ALIGNMENT = 2 << 20,
    MAX_SEARCHED = 128 << 20,
    MAX_ROOTS_SEARCHED = 4,
    USER_ROOT_BIT = 1 << 12, /* page-table isolation puts the user's root right after the kernel's */
    MAX_RELEASE = 80,
};

/* Takes `symbols`. NULL when out of memory. */
static struct module *keep_module(struct kernel *kernel, const char *path, struct grapnel_symbols *symbols)
{
    struct module_set *files = &kernel->target.files;
    struct module *module = arena_allocate(&files->arena, sizeof *module);
    if (!module || !VECTOR_ADD(&files->modules, module)) {
        grapnel_symbols_close(symbols);
        return NULL;
    }
    *module = (struct module){.path = path,
                              .short_name = path,
                              .fd = -1,
                              .lookup_flags = files->lookup_flags,
                              .is_loaded = true,
                              .symbols = symbols};
    return module;
}

enum grapnel_status kernel_name_from_list(struct kernel *kernel, const struct symbol_list *list,
                                          struct target_module *module, struct grapnel_error *error)
{
    struct elf_file file;
    struct grapnel_symbols *symbols = NULL;
    TRY(symbol_list_to_elf(list, module->bias, module->path, &file, error));
    TRY(symbols_from_file(&file, module->path, &file.build_id, &symbols, error));
    module->module = keep_module(kernel, module->path, symbols);
    return module->module ? GRAPNEL_OK : FAIL_NO_MEMORY(error);
}

enum grapnel_status kernel_open_vmlinux(struct kernel *kernel, struct grapnel_error *error)
{
    const char *path = kernel->target.options.vmlinux;
    struct grapnel_symbols *symbols = NULL;
    struct grapnel_error reason;
    if (!path)
        return GRAPNEL_OK;
    if (grapnel_symbols_open(path, &symbols, &reason) == GRAPNEL_OK)
        return (kernel->vmlinux = keep_module(kernel, path, symbols)) ? GRAPNEL_OK : FAIL_NO_MEMORY(error);
    KERNEL_FALL_SHORT(kernel, "%.*s\ngive the uncompressed vmlinux of the kernel's debug package, or no --vmlinux",
                      (int)strcspn(reason.message, "\n"), reason.message);
    return GRAPNEL_OK;
}

static uint64_t linked_address(const struct module *file, const char *name)
{
    uint64_t address = 0;
    return file && symbols_address_of(file->symbols, name, &address, NULL) == GRAPNEL_OK ? address : 0;
}

uint64_t kernel_address_of(struct kernel *kernel, const char *name)
{
    if (!kernel->file)
        return symbol_list_address_of(&kernel->kallsyms, name);
    uint64_t address = linked_address(kernel->file, name);
    /* What is lower is an offset in each CPU's own area. */
    return address >= KERNEL_MAP_START ? address + kernel->slide : address;
}

static struct build_id build_id_in_memory(struct kernel *kernel)
{
    uint64_t start = kernel_address_of(kernel, "__start_notes");
    uint64_t size = kernel_address_of(kernel, "__stop_notes") - start;
    struct cursor notes = memory_cursor(&kernel->space.memory, start, LESSER(size, (uint64_t)KERNEL_PAGE));
    for (struct core_note note; core_note_next(&notes, &note);)
        if (!strcmp(note.owner, ELF_NOTE_GNU) && note.type == NT_GNU_BUILD_ID)
            return build_id_from(note.content.data, note.content.left);
    return (struct build_id){""};
}

/* The first mapped page from `address` on, or with `wants_data` the first that is no code. */
static uint64_t next_page(struct kernel *kernel, uint64_t address, bool wants_data)
{
    while (address >= KERNEL_MAP_START && address < KERNEL_MAP_END) {
        struct translation translation = address_space_translate(&kernel->space, address);
        if (translation.is_present && !(wants_data && translation.is_executable))
            return address;
        address += translation.size;
    }
    return 0;
}

static bool is_given_vmlinux_at(struct kernel *kernel, uint64_t text)
{
    if (!kernel->vmlinux)
        return false;
    kernel->file = kernel->vmlinux;
    kernel->slide = text - linked_address(kernel->file, "_text");
    const char *given = symbols_file(kernel->file->symbols)->build_id.hex;
    if (!given[0] || strcmp(build_id_in_memory(kernel).hex, given) != 0)
        kernel->file = NULL;
    return kernel->file != NULL;
}

/* They are in the read-only data, which is still executable early in boot and with rodata=off. */
static bool has_kallsyms_after(struct kernel *kernel, uint64_t text)
{
    uint64_t data = next_page(kernel, text, true);
    const uint64_t starts[] = {ROUND_UP(data, RODATA_ALIGNMENT), text};
    for (size_t i = 0; i < LENGTH_OF(starts); i++)
        if (starts[i] && kallsyms_find(&kernel->space.memory, starts[i], text + MAX_SEARCHED, &kernel->kallsyms))
            return true;
    return false;
}

/* The kernel unmaps what lies before its image, so the first page that is mapped gives the slide. 0 if none has it. */
static uint64_t find_text(struct kernel *kernel)
{
    const struct machine *machine = kernel->machine;
    uint64_t searched_at = 0;
    for (size_t i = 0, searched = 0; i <= 2 * machine->cpus.count && searched < MAX_ROOTS_SEARCHED; i++) {
        kernel->space.root = i ? machine->cpus.items[(i - 1) / 2].root : machine->kernel_root;
        if (i % 2)
            kernel->space.root.address &= ~(uint64_t)USER_ROOT_BIT;
        uint64_t text = kernel->space.root.address ? next_page(kernel, KERNEL_MAP_START, false) : 0;
        if (!text || text == searched_at)
            continue;
        if (is_given_vmlinux_at(kernel, text) || has_kallsyms_after(kernel, text))
            return kernel_address_of(kernel, "_text") ?: text;
        searched_at = text;
        searched++;
    }
    return 0;
}

/* In an installed debug package, or from debuginfod. */
static void look_for_vmlinux(struct kernel *kernel, const struct build_id *build_id, uint64_t text)
{
    struct elf_file none = {.fd = -1};
    struct module_place place = {.path = "vmlinux", .root = kernel->target.options.sysroot};
    struct grapnel_symbols *symbols = NULL;
    if (symbols_from_place(&none, place, build_id, &symbols, NULL) != GRAPNEL_OK)
        return;
    struct module *found = keep_module(kernel, place.path, symbols);
    uint64_t linked = linked_address(found, "_text");
    if (linked) {
        kernel->file = found;
        kernel->slide = text - linked;
    }
}

static void read_release(struct kernel *kernel)
{
    char banner[MAX_RELEASE + 1] = "";
    address_space_read(&kernel->space, kernel_address_of(kernel, "linux_banner"), banner, MAX_RELEASE);
    const char *release = text_after(banner, "Linux version ");
    const char *name =
        release ? arena_print(&kernel->target.arena, "Linux %.*s", (int)strcspn(release, " "), release) : NULL;
    kernel->target.name = name ?: "Linux";
}

static void find_orc(struct kernel *kernel)
{
    uint64_t addresses = kernel_address_of(kernel, "__start_orc_unwind_ip");
    uint64_t count = (kernel_address_of(kernel, "__stop_orc_unwind_ip") - addresses) / sizeof(int32_t);
    kernel->orc = (struct orc_table){addresses, kernel_address_of(kernel, "__start_orc_unwind"), count};
    kernel->retpolines = kernel_address_of(kernel, "__x86_indirect_thunk_array");
    kernel->orc_format = orc_format_of(&kernel->space.memory, &kernel->orc, kernel_address_of(kernel, "schedule"));
    if (kernel->orc_format == ORC_UNKNOWN)
        target_warn(&kernel->target,
                    "the kernel's ORC tables are %s, so stacks follow frame pointers and may skip frames",
                    count ? "damaged or of an unknown layout" : "missing");
}

enum grapnel_status kernel_find_image(struct kernel *kernel, struct grapnel_error *error)
{
    struct target *target = &kernel->target;
    uint64_t text = find_text(kernel);
    if (!text)
        return FAIL(error, GRAPNEL_NOT_FOUND, "found no 64-bit Linux kernel in ", kernel->machine->name, "\n",
                    "let it boot first; if it has no kallsyms, give its own vmlinux with --vmlinux");
    /* A CPU's root may be that of a process that is ending. */
    struct translation own_root = address_space_translate(&kernel->space, kernel_address_of(kernel, "init_top_pgt"));
    if (own_root.is_present && own_root.physical)
        kernel->space.root.address = ROUND_DOWN(own_root.physical, KERNEL_PAGE);

    struct build_id build_id = build_id_in_memory(kernel);
    read_release(kernel);
    if (kernel->vmlinux && !kernel->file)
        KERNEL_FALL_SHORT(kernel, "%s is not used: its build id does not match this kernel, %s\n%s",
                          text_file_name(kernel->vmlinux->path), target->name,
                          "give the vmlinux of that release's debug package");
    if (!kernel->file) {
        kernel->slide = text - USUAL_LINK_ADDRESS;
        look_for_vmlinux(kernel, &build_id, text);
    }
    find_orc(kernel);

    /* Without CONFIG_KALLSYMS_ALL the table ends with the code that ran at boot. */
    uint64_t end = kernel_address_of(kernel, "_end") ?: kernel_address_of(kernel, "_einittext");
    struct target_module image = {text, end, kernel->slide, "vmlinux", kernel->file, NULL};
    if (!image.module)
        TRY(kernel_name_from_list(kernel, &kernel->kallsyms, &image, error));
    image.module->short_name = "lk";
    image.module->build_id = build_id;
    return VECTOR_ADD(&target->modules, image) ? GRAPNEL_OK : FAIL_NO_MEMORY(error);
}
