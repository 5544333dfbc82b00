#include "outside/symbols/debug_search.h"

#include "core/base/text.h"
#include "outside/support/files.h"

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdio.h>
#include <zlib.h>

#define PACKAGE_DIRECTORY "/usr/lib/debug"

static bool has_checksum(const struct elf_file *file, GElf_Word checksum)
{
    size_t size = 0;
    const char *bytes = elf_rawfile(file->elf, &size);
    return bytes && crc32_z(0, (const Bytef *)bytes, size) == checksum;
}

static bool open_if_same_build(const char *path, const struct build_id *build_id, GElf_Word checksum,
                               struct elf_file *debug)
{
    if (elf_file_adopt(debug, file_open_regular(path), path, NULL) != GRAPNEL_OK)
        return false;
    bool is_same = build_id->hex[0] ? strcmp(debug->build_id.hex, build_id->hex) == 0 : has_checksum(debug, checksum);
    /* A link can name the stripped module itself. */
    if (is_same && (elf_file_has_dwarf(debug) || elf_file_section(debug, SHT_SYMTAB)))
        return true;
    elf_file_close(debug);
    return false;
}

static enum debug_origin follow_link(const struct elf_file *module, const char *path, const struct build_id *build_id,
                                     struct elf_file *debug)
{
    static const struct {
        const char *root, *subdirectory;
        enum debug_origin origin;
    } places[] = {
        {"", "", DEBUG_BESIDE_MODULE},
        {"", ".debug/", DEBUG_BESIDE_MODULE},
        {PACKAGE_DIRECTORY, "", DEBUG_FROM_PACKAGE},
    };
    GElf_Word checksum = 0;
    const char *link = module->elf ? dwelf_elf_gnu_debuglink(module->elf, &checksum) : NULL;
    AUTO_FREE char *real_path = link ? realpath(path, NULL) : NULL;
    path = real_path ? real_path : path;
    for (size_t i = 0; link && i < LENGTH_OF(places); i++) {
        char candidate[PATH_MAX];
        snprintf(candidate, sizeof candidate, "%s%.*s%s%s", places[i].root, (int)(text_file_name(path) - path), path,
                 places[i].subdirectory, link);
        if (open_if_same_build(candidate, build_id, checksum, debug))
            return places[i].origin;
    }
    return DEBUG_NOT_FOUND;
}

enum debug_origin debug_file_find(const struct elf_file *module, const char *path, const struct build_id *build_id,
                                  struct elf_file *debug)
{
    enum debug_origin origin = follow_link(module, path, build_id, debug);
    if (origin != DEBUG_NOT_FOUND || !build_id->hex[0])
        return origin;
    char candidate[PATH_MAX];
    snprintf(candidate, sizeof candidate, PACKAGE_DIRECTORY "/.build-id/%.2s/%s.debug", build_id->hex,
             build_id->hex + 2);
    return open_if_same_build(candidate, build_id, 0, debug) ? DEBUG_FROM_PACKAGE : DEBUG_NOT_FOUND;
}
