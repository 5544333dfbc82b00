/* Opens a module with the debug files that belong to it. */
#include "core/base/error.h"
#include "outside/support/files.h"
#include "outside/support/shortage.h"
#include "outside/symbols/handle.h"
#include "outside/symbols/perf_map.h"
#include "outside/symbols/rooted_path.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>

static struct grapnel_symbols *create(struct module_place place)
{
    struct grapnel_symbols *symbols = calloc(1, sizeof *symbols);
    if (!symbols)
        return NULL;
    symbols->path = arena_string(&symbols->arena, place.path, PATH_MAX);
    symbols->search = (struct debug_search){
        .root = arena_string(&symbols->arena, place.root ? place.root : "", PATH_MAX),
        .directory = arena_string(&symbols->arena, place.debug_directory ? place.debug_directory : "", PATH_MAX),
        .warnings = &symbols->warnings,
    };
    if (symbols->path && symbols->search.root && symbols->search.directory)
        return symbols;
    grapnel_symbols_close(symbols);
    return NULL;
}

static enum grapnel_status keep_unless_failed(enum grapnel_status status, struct grapnel_symbols **symbols)
{
    if (status != GRAPNEL_OK) {
        grapnel_symbols_close(*symbols);
        *symbols = NULL;
    }
    return status;
}

static enum grapnel_status gather_files(struct grapnel_symbols *symbols, const struct build_id *build_id,
                                        struct grapnel_error *error)
{
    struct elf_file *module = &symbols->files[SOURCE_MODULE];
    struct elf_file *debug = &symbols->files[SOURCE_DEBUG_FILE];
    if (!elf_file_has_dwarf(module))
        symbols->origin = debug_search_module(&symbols->search, module, symbols->path, build_id, debug);
    if (!module->elf && !debug->elf)
        return FAIL(error, GRAPNEL_NOT_FOUND, "cannot read ", symbols->path, ", and it has no debug file");
    if (!debug->elf && !elf_file_section(module, SHT_SYMTAB))
        section_open_mini_debug_info(module, &symbols->files[SOURCE_MINI_DEBUG_INFO], &symbols->warnings);

    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        struct elf_file *file = &symbols->files[i];
        elf_file_relocate(file);
        elf_file_close_descriptor(file);
        if (file->linker)
            symbols->bias = elf_file_code_start(file);
        if (elf_file_has_unrelocated_dwarf(file))
            warnings_add(&symbols->warnings, "%s: its DWARF cannot be relocated, so no lines are known\n%s", file->path,
                         "link it, and ask about the result");
        else if (elf_file_has_dwarf(file))
            symbols->dwarf_file = file;
    }
    return handle_status(symbols, error);
}

enum grapnel_status symbols_from_place(struct elf_file *file, struct module_place place,
                                       const struct build_id *build_id, struct grapnel_symbols **symbols,
                                       struct grapnel_error *error)
{
    if (!(*symbols = create(place))) {
        elf_file_close(file);
        return FAIL_NO_MEMORY(error);
    }
    (*symbols)->files[SOURCE_MODULE] = *file;
    return keep_unless_failed(gather_files(*symbols, build_id, error), symbols);
}

enum grapnel_status symbols_from_file(struct elf_file *file, const char *path, const struct build_id *build_id,
                                      struct grapnel_symbols **symbols, struct grapnel_error *error)
{
    return symbols_from_place(file, (struct module_place){.path = path}, build_id, symbols, error);
}

static enum grapnel_status read_perf_map(struct grapnel_symbols *symbols, struct grapnel_error *error)
{
    char path[PATH_MAX];
    int fd = rooted_open(symbols->search.root, symbols->path, path);
    FILE *stream = fd >= 0 ? fdopen(fd, "r") : NULL;
    if (!stream) {
        close_at(&fd);
        return FAIL(error, status_from_errno(errno), "cannot read ", path, ": ", strerror(errno));
    }
    symbols->is_perf_map = symbols->is_indexed[SOURCE_MODULE] = true;
    bool is_map = perf_map_read(stream, path, &symbols->indexes[SOURCE_MODULE], &symbols->arena, &symbols->warnings);
    fclose(stream);
    return is_map
               ? handle_status(symbols, error)
               : FAIL(error, GRAPNEL_BAD_FORMAT, "cannot read ", path, ": it is neither an ELF file nor a perf map\n",
                      "a perf map has lines of `START SIZE NAME`, with the numbers in hex");
}

static void *copy_of(const void *bytes, size_t size)
{
    void *copy = malloc(size + !size);
    return copy ? memcpy(copy, bytes, size) : NULL;
}

static enum grapnel_status open_as_asked(const struct grapnel_symbols_options *options,
                                         struct grapnel_symbols **symbols, struct grapnel_error *error)
{
    bool needs_slash = options->sysroot && options->path[0] != '/';
    char inner_path[PATH_MAX];
    char path[2 * PATH_MAX];
    snprintf(inner_path, sizeof inner_path, "%s%s", needs_slash ? "/" : "", options->path);
    const char *root = options->sysroot ? options->sysroot : "";
    snprintf(path, sizeof path, "%s%s", root, inner_path);
    struct module_place place = {inner_path, options->sysroot, options->debug_directory};

    struct elf_file file;
    enum grapnel_status status = options->image
                                     ? elf_file_adopt_image(&file, copy_of(options->image, options->image_size),
                                                            options->image_size, path, error)
                                     : rooted_open_elf(&file, root, inner_path, error);
    if (status == GRAPNEL_BAD_FORMAT && !options->image && fnmatch("*.map", path, FNM_CASEFOLD) == 0) {
        *symbols = create(place);
        return *symbols ? keep_unless_failed(read_perf_map(*symbols, error), symbols) : FAIL_NO_MEMORY(error);
    }
    TRY(status);
    TRY(symbols_from_place(&file, place, &file.build_id, symbols, error));
    if (elf_file_is_truncated(symbols_file(*symbols)) && !symbols_debug_file(*symbols)->elf)
        status = FAIL(error, GRAPNEL_BAD_FORMAT, "cannot read ", path,
                      ": it is cut short or damaged, and has lost its table of sections\n", "copy or build it again");
    return keep_unless_failed(status, symbols);
}

enum grapnel_status grapnel_symbols_open_with(const struct grapnel_symbols_options *options,
                                              struct grapnel_symbols **symbols, struct grapnel_error *error)
{
    if (!options || options->size < sizeof *options || !options->path || !symbols)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT,
                    "cannot open symbols: an argument is NULL, or the size is not set");
    *symbols = NULL;
    uint64_t mark = shortage_mark();
    TRY(open_as_asked(options, symbols, error));
    return keep_unless_failed(shortage_status(shortage_since(mark), error), symbols);
}

enum grapnel_status grapnel_symbols_open(const char *path, struct grapnel_symbols **symbols,
                                         struct grapnel_error *error)
{
    struct grapnel_symbols_options options = {.size = sizeof options, .path = path};
    return grapnel_symbols_open_with(&options, symbols, error);
}

void grapnel_symbols_close(struct grapnel_symbols *symbols)
{
    if (!symbols)
        return;
    for (size_t i = 0; i < LENGTH_OF(symbols->locations); i++)
        table_free(&symbols->locations[i], NULL);
    table_free(&symbols->functions, NULL);
    table_free(&symbols->addresses, NULL);
    table_free(&symbols->demangled_addresses, NULL);
    dwarf_index_free(symbols->dwarf);
    symbol_index_free(&symbols->variables);
    for (size_t i = 0; i < INDEX_COUNT; i++)
        symbol_index_free(&symbols->indexes[i]);
    for (size_t i = 0; i < SOURCE_COUNT; i++)
        elf_file_close(&symbols->files[i]);
    warnings_free(&symbols->warnings);
    arena_free(&symbols->arena);
    free(symbols);
}

struct dwarf_index *handle_dwarf(struct grapnel_symbols *symbols)
{
    if (symbols->dwarf_file && !symbols->dwarf) {
        symbols->dwarf = dwarf_index_open(symbols->dwarf_file, symbols->path, &symbols->search);
        allocated(&symbols->warnings, symbols->dwarf);
    }
    return symbols->dwarf;
}

enum grapnel_status handle_status(const struct grapnel_symbols *symbols, struct grapnel_error *error)
{
    return symbols->warnings.is_out_of_memory ? FAIL_NO_MEMORY(error)
                                              : shortage_status(symbols->warnings.shortage, error);
}

const char *grapnel_symbols_warning(const struct grapnel_symbols *symbols, size_t number)
{
    return symbols && number < symbols->warnings.messages.count ? symbols->warnings.messages.items[number] : NULL;
}

bool symbols_warn_of_missing_debug_file(struct grapnel_symbols *symbols)
{
    GElf_Word checksum;
    const char *link = debug_link_of(symbols_file(symbols), &checksum);
    if (!link || symbols->dwarf_file || symbols->origin != DEBUG_NOT_FOUND)
        return false;
    if (!symbols->warnings.messages.count) /* which would say why it was refused */
        warnings_add(&symbols->warnings, "%s: its debug file %s is missing, so lines and some names are unknown\n%s",
                     symbols->path, link, "put it beside the file, give --debug-dir, or install the debug package");
    return true;
}

const struct elf_file *symbols_file(const struct grapnel_symbols *symbols)
{
    return &symbols->files[SOURCE_MODULE];
}

const struct elf_file *symbols_debug_file(const struct grapnel_symbols *symbols)
{
    return &symbols->files[SOURCE_DEBUG_FILE];
}

bool symbols_are_from_package(const struct grapnel_symbols *symbols)
{
    return symbols->origin == DEBUG_FROM_PACKAGE;
}

enum grapnel_status symbols_section(const struct grapnel_symbols *symbols, const char *name, uint64_t *address,
                                    uint64_t *size, struct grapnel_error *error)
{
    GElf_Shdr header;
    if (!elf_file_section_named(symbols_file(symbols), name, &header))
        return FAIL(error, GRAPNEL_NOT_FOUND, symbols->path, " has no section ", name, "\n", "`readelf -S` lists them");
    *address = header.sh_addr - symbols->bias;
    *size = header.sh_size;
    return GRAPNEL_OK;
}

bool symbols_address_in_object(const struct grapnel_symbols *symbols, uint64_t offset, uint64_t *address)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_file_next_section(symbols_file(symbols), section, &header));) {
        *address = header.sh_addr - symbols->bias + offset;
        if ((header.sh_flags & SHF_EXECINSTR) && offset < header.sh_size)
            return true;
    }
    return false;
}

uint64_t symbols_offset_in_object(const struct grapnel_symbols *symbols, uint64_t address)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_file_next_section(symbols_file(symbols), section, &header));) {
        uint64_t offset = address + symbols->bias - header.sh_addr;
        if ((header.sh_flags & SHF_ALLOC) && offset < header.sh_size)
            return offset;
    }
    return address;
}
