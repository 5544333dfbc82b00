#include "outside/symbols/debug_search.h"

#include "core/base/text.h"
#include "outside/support/files.h"
#include "outside/symbols/debuginfod.h"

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
};

static bool is_same_build(const struct wanted *wanted)
{
    if (wanted->build_id->hex[0] || !wanted->checksum)
        return !wanted->build_id->hex[0] || strcmp(wanted->file->build_id.hex, wanted->build_id->hex) == 0;
    size_t size = 0;
    const char *bytes = elf_rawfile(wanted->file->elf, &size);
    return bytes && libdeflate_crc32(0, bytes, size) == *wanted->checksum;
}

__attribute__((format(printf, 2, 3))) static bool try_path(const struct wanted *wanted, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);

    struct grapnel_error error;
    struct warnings *warnings = wanted->search->warnings;
    struct elf_file *file = wanted->file;
    if (elf_file_adopt(file, file_open_regular(path), path, &error) != GRAPNEL_OK) {
        if (error.status == GRAPNEL_BAD_FORMAT || error.status == GRAPNEL_DENIED)
            warnings_add(warnings, "%.*s", (int)strcspn(error.message, "\n"), error.message);
        return false;
    }
    /* A link can name the stripped module itself. */
    bool has_names = !wanted->checksum || elf_file_has_dwarf(file) || elf_file_section(file, SHT_SYMTAB);
    if (elf_file_is_truncated(file))
        warnings_add(warnings, "%s is not used: it is cut short\ncopy or install it again", path);
    else if (has_names && !is_same_build(wanted))
        warnings_add(warnings, "%s is not used: it is of another build\nget the debug file of this one", path);
    else if (has_names)
        return true;
    elf_file_close(file);
    return false;
}

static int directory_length(const char *path)
{
    return (int)(text_file_name(path) - path);
}

static enum debug_origin follow_link(const struct wanted *wanted, const char *path, const char *link)
{
    const char *root = wanted->search->root;
    const char *directory = wanted->search->directory;
    AUTO_FREE char *real_path = root[0] ? NULL : realpath(path, NULL);
    path = real_path ? real_path : path;
    int length = directory_length(path);
    if (try_path(wanted, "%s%.*s%s", root, length, path, link) ||
        try_path(wanted, "%s%.*s.debug/%s", root, length, path, link))
        return DEBUG_BESIDE_MODULE;
    bool is_found = (directory[0] && (try_path(wanted, "%s%.*s%s", directory, length, path, link) ||
                                      try_path(wanted, "%s/%s", directory, link))) ||
                    try_path(wanted, "%s" PACKAGE_DIRECTORY "%.*s%s", root, length, path, link);
    return is_found ? DEBUG_FROM_PACKAGE : DEBUG_NOT_FOUND;
}

static bool try_build_id_in(const struct wanted *wanted, const char *root, const char *directory)
{
    const char *id = wanted->build_id->hex;
    return directory[0] && try_path(wanted, "%s%s/.build-id/%.2s/%s.debug", root, directory, id, id + 2);
}

static bool follow_build_id(const struct wanted *wanted)
{
    const struct debug_search *search = wanted->search;
    if (!wanted->build_id->hex[0])
        return false;
    if (try_build_id_in(wanted, "", search->directory) || try_build_id_in(wanted, search->root, PACKAGE_DIRECTORY) ||
        (search->root[0] && try_build_id_in(wanted, "", PACKAGE_DIRECTORY)))
        return true;
    AUTO_FREE char *fetched = debuginfod_fetch(wanted->build_id, search->warnings);
    return fetched && try_path(wanted, "%s", fetched);
}

enum debug_origin debug_search_module(const struct debug_search *search, const struct elf_file *module,
                                      const char *path, const struct build_id *build_id, struct elf_file *debug)
{
    GElf_Word checksum = 0;
    const char *link = module->elf ? dwelf_elf_gnu_debuglink(module->elf, &checksum) : NULL;
    struct wanted wanted = {search, build_id, &checksum, debug};
    enum debug_origin origin = link ? follow_link(&wanted, path, link) : DEBUG_NOT_FOUND;
    return origin == DEBUG_NOT_FOUND && follow_build_id(&wanted) ? DEBUG_FROM_PACKAGE : origin;
}

enum debug_origin debug_file_find(const struct elf_file *module, const char *path, const struct build_id *build_id,
                                  struct elf_file *debug)
{
    return debug_search_module(&(struct debug_search){"", "", NULL}, module, path, build_id, debug);
}

bool debug_search_supplement(const struct debug_search *search, const struct elf_file *debug, const char *link,
                             const struct build_id *build_id, struct elf_file *supplement)
{
    struct wanted wanted = {search, build_id, NULL, supplement};
    AUTO_FREE char *real_path = search->root[0] ? NULL : realpath(debug->path, NULL);
    const char *path = real_path ? real_path : debug->path;
    const char *in_package = text_after(link, PACKAGE_DIRECTORY);
    if (link[0] != '/')
        return try_path(&wanted, "%.*s%s", directory_length(path), path, link) || follow_build_id(&wanted);
    return (in_package && search->directory[0] && try_path(&wanted, "%s%s", search->directory, in_package)) ||
           try_path(&wanted, "%s%s", search->root, link) || (search->root[0] && try_path(&wanted, "%s", link)) ||
           follow_build_id(&wanted);
}
