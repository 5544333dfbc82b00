/* A plain ELF file as a target: one module where the file asks to be, and no threads. */
#include "core/base/error.h"
#include "outside/support/files.h"
#include "outside/target/file_image.h"
#include "outside/target/kinds.h"

struct file_target {
    struct target target;
    struct file_image file;
};

static size_t read_file(struct target *target, uint64_t address, void *into, size_t size)
{
    return file_image_read(&((struct file_target *)target)->file, address, into, size);
}

static void close_file(struct target *target)
{
    file_image_close(&((struct file_target *)target)->file);
}

/* An object file has no segments, and keeps the whole range. */
static void find_extent(struct cursor bytes, struct target_module *module)
{
    struct buffer_memory whole = buffer_memory_over(bytes.data, bytes.left, 0);
    struct image image;
    if (!image_from_header(&image, &whole.memory, 0, 0) || !image_extent(&image, &module->start, &module->end)) {
        module->start = 0;
        module->end = UINT64_MAX;
    }
}

enum grapnel_status file_target_open(const struct target_options *options, struct target **target,
                                     struct grapnel_error *error)
{
    static const struct target_operations operations = {.read = read_file, .close = close_file};
    struct file_target *plain = target_create(sizeof *plain, &operations, options);
    if (!plain)
        return FAIL_NO_MEMORY(error);
    *target = &plain->target;
    struct elf_file file;
    TRY(elf_file_adopt(&file, file_open_regular(options->file), options->file, error));
    GElf_Ehdr header = elf_file_header(&file);
    GElf_Shdr section;
    plain->target.is_kernel = header.e_type == ET_EXEC && elf_file_section_named(&file, "__ksymtab", &section);
    struct target_module module = {.path = options->file};
    if (!(module.module = module_set_adopt(&plain->target.files, options->file, &file, 0)))
        return FAIL_NO_MEMORY(error);
    if (header.e_type == ET_CORE)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, options->file, " is a core\n", "give it to --core");
    if (!(plain->target.cpu = cpu_for_machine(header.e_machine)))
        return FAIL(error, GRAPNEL_UNSUPPORTED, "cannot read ", options->file, ": it is for another CPU\n",
                    "`grapnel sym` reads the symbols of any CPU's files");
    if (plain->target.is_kernel)
        module.module->short_name = "lk";
    plain->target.name = module.module->short_name;
    TRY(module_load(module.module, error));
    file_image_open(&plain->file, symbols_file(module.module->symbols), 0);
    find_extent(plain->file.bytes, &module);
    return VECTOR_ADD(&plain->target.modules, module) ? GRAPNEL_OK : FAIL_NO_MEMORY(error);
}
