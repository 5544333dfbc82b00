#include "outside/symbols/debug_search.h"

#include "core/base/text.h"
#include "outside/support/files.h"
#include "outside/symbols/debuginfod.h"
#include "outside/symbols/rooted_path.h"

#include <elfutils/libdwelf.h>
#include <libdeflate.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#define PACKAGE_DIRECTORY "/usr/lib/debug"

/* What tells the right file: its build id, or failing that the checksum in the link to it. */
struct wanted {
    const struct debug_search *search;
    const struct build_id *build_id;
    const GElf_Word *checksum; /* NULL for a supplement */
    struct elf_file *file;
    enum debug_origin origin; /* of the places that are being tried */

    /* A file with no DWARF is a last resort, if it has more symbols: a link can name the stripped module itself. */
    uint64_t symbols_to_beat;
    struct elf_file spare;
    enum debug_origin spare_origin;
};

static uint64_t symbol_table_size(const struct elf_file *file)
{
    GElf_Shdr header;
    return gelf_getshdr(elf_file_section(file, SHT_SYMTAB), &header) ? header.sh_size : 0;
}

static void keep_as_spare(struct wanted *wanted)
{
    struct elf_file worse = wanted->spare;
    wanted->spare = *wanted->file;
    wanted->spare_origin = wanted->origin;
    wanted->symbols_to_beat = symbol_table_size(wanted->file);
    *wanted->file = worse;
}

static bool is_same_build(const struct wanted *wanted)
{
    if (wanted->build_id->hex[0] || !wanted->checksum)
        return !wanted->build_id->hex[0] || strcmp(wanted->file->build_id.hex, wanted->build_id->hex) == 0;
    size_t size = 0;
    const char *bytes = elf_rawfile(wanted->file->elf, &size);
    return bytes && libdeflate_crc32(0, bytes, size) == *wanted->checksum;
}

__attribute__((format(printf, 3, 4))) static bool try_path(struct wanted *wanted, const char *root, const char *format,
                                                           ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);

    struct grapnel_error error;
    struct warnings *warnings = wanted->search->warnings;
    struct elf_file *file = wanted->file;
    if (rooted_open_elf(file, root, path, &error) != GRAPNEL_OK) {
        if (error.status == GRAPNEL_BAD_FORMAT || error.status == GRAPNEL_DENIED)
            warnings_add(warnings, "%.*s", (int)strcspn(error.message, "\n"), error.message);
        return false;
    }
    bool is_enough = !wanted->checksum || elf_file_has_dwarf(file);
    bool has_names = is_enough || symbol_table_size(file) > wanted->symbols_to_beat;
    if (elf_file_is_truncated(file))
        warnings_add(warnings, "%s is not used: it is cut short\ncopy or install it again", file->path);
    else if (has_names && !is_same_build(wanted))
        warnings_add(warnings, "%s is not used: it is of another build\nget the debug file of this one", file->path);
    else if (is_enough)
        return true;
    else if (has_names)
        keep_as_spare(wanted);
    elf_file_close(file);
    return false;
}

static int directory_length(const char *path)
{
    return (int)(text_file_name(path) - path);
}

static bool follow_link(struct wanted *wanted, const char *path, const char *link)
{
    const char *root = wanted->search->root;
    const char *directory = wanted->search->directory;
    char buffer[PATH_MAX];
    path = rooted_real_path(root, path, buffer);
    int length = directory_length(path);
    wanted->origin = DEBUG_BESIDE_MODULE;
    if (try_path(wanted, root, "%.*s%s", length, path, link) ||
        try_path(wanted, root, "%.*s.debug/%s", length, path, link))
        return true;
    wanted->origin = DEBUG_FROM_PACKAGE;
    return (directory[0] && (try_path(wanted, "", "%s%.*s%s", directory, length, path, link) ||
                             try_path(wanted, "", "%s/%s", directory, link))) ||
           try_path(wanted, root, PACKAGE_DIRECTORY "%.*s%s", length, path, link);
}

static bool try_build_id_in(struct wanted *wanted, const char *root, const char *directory)
{
    const char *id = wanted->build_id->hex;
    return directory[0] && try_path(wanted, root, "%s/.build-id/%.2s/%s.debug", directory, id, id + 2);
}

static bool follow_build_id(struct wanted *wanted)
{
    const struct debug_search *search = wanted->search;
    if (!wanted->build_id->hex[0])
        return false;
    wanted->origin = DEBUG_FROM_PACKAGE;
    if (try_build_id_in(wanted, "", search->directory) || try_build_id_in(wanted, search->root, PACKAGE_DIRECTORY) ||
        (search->root[0] && try_build_id_in(wanted, "", PACKAGE_DIRECTORY)))
        return true;
    AUTO_FREE char *fetched = debuginfod_fetch(wanted->build_id, search->warnings);
    return fetched && try_path(wanted, "", "%s", fetched);
}

const char *debug_link_of(const struct elf_file *module, GElf_Word *checksum)
{
    return module->elf ? dwelf_elf_gnu_debuglink(module->elf, checksum) : NULL;
}

enum debug_origin debug_search_module(const struct debug_search *search, const struct elf_file *module,
                                      const char *path, const struct build_id *build_id, struct elf_file *debug)
{
    GElf_Word checksum = 0;
    const char *link = debug_link_of(module, &checksum);
    struct wanted wanted = {.search = search,
                            .build_id = build_id,
                            .checksum = &checksum,
                            .file = debug,
                            .symbols_to_beat = symbol_table_size(module),
                            .spare.fd = -1};
    if ((link && follow_link(&wanted, path, link)) || follow_build_id(&wanted)) {
        elf_file_close(&wanted.spare);
        return wanted.origin;
    }
    *debug = wanted.spare;
    return wanted.spare_origin;
}

enum debug_origin debug_file_find(const struct elf_file *module, const char *path, const struct build_id *build_id,
                                  struct elf_file *debug)
{
    return debug_search_module(&(struct debug_search){"", "", NULL}, module, path, build_id, debug);
}

bool debug_search_supplement(const struct debug_search *search, const struct elf_file *debug, const char *link,
                             const struct build_id *build_id, struct elf_file *supplement)
{
    struct wanted wanted = {.search = search, .build_id = build_id, .file = supplement};
    const char *root = search->root;
    if (link[0] != '/') {
        const char *inside = text_after(debug->path, root);
        root = inside && inside[0] == '/' ? root : "";
        char buffer[PATH_MAX];
        const char *path = rooted_real_path(root, debug->path + strlen(root), buffer);
        return try_path(&wanted, root, "%.*s%s", directory_length(path), path, link) || follow_build_id(&wanted);
    }
    const char *in_package = text_after(link, PACKAGE_DIRECTORY);
    return (in_package && search->directory[0] && try_path(&wanted, "", "%s%s", search->directory, in_package)) ||
           try_path(&wanted, root, "%s", link) || (root[0] && try_path(&wanted, "", "%s", link)) ||
           follow_build_id(&wanted);
}
