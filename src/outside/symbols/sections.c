#include "outside/symbols/sections.h"

#include "core/base/macros.h"
#include "outside/support/large_memory.h"
#include "outside/support/shortage.h"

#include <libdeflate.h>
#include <lzma.h>
#include <stdio.h>
#include <zstd.h>

enum {
    COMPRESSED_ZLIB = 1,
    COMPRESSED_ZSTD = 2,
    /* The most that deflate can reach. A header that claims more is damaged, and must not cost that memory. */
    MAX_RATIO = 1032,
    XZ_MEMORY_LIMIT = 128 << 20, /* twice what `xz -9` needs */
};

static bool inflate_zlib(struct cursor packed, void *into, size_t size, struct warnings *warnings)
{
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    bool is_whole =
        allocated(warnings, decompressor) &&
        libdeflate_zlib_decompress(decompressor, packed.data, packed.left, into, size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(decompressor);
    return is_whole;
}

static bool inflate_zstd(struct cursor packed, void *into, size_t size, struct warnings *warnings)
{
    ZSTD_DCtx *decoder = ZSTD_createDCtx();
    bool is_whole =
        allocated(warnings, decoder) && ZSTD_decompressDCtx(decoder, into, size, packed.data, packed.left) == size;
    ZSTD_freeDCtx(decoder);
    return is_whole;
}

static struct section decompress(struct cursor packed, unsigned method, uint64_t size, struct warnings *warnings)
{
    if (packed.failed || size / MAX_RATIO > packed.left + MAX_RATIO)
        return (struct section){0};
    void *buffer = large_memory_allocate(size);
    if (allocated(warnings, buffer) && ((method == COMPRESSED_ZLIB && inflate_zlib(packed, buffer, size, warnings)) ||
                                        (method == COMPRESSED_ZSTD && inflate_zstd(packed, buffer, size, warnings))))
        return (struct section){buffer, size, buffer};
    free(buffer);
    return (struct section){0};
}

static struct section contents(const struct elf_file *file, Elf_Scn *section, const GElf_Shdr *header,
                               bool may_be_zdebug, struct warnings *warnings)
{
    Elf_Data *data = elf_getdata(section, NULL);
    if (!data || !data->d_buf)
        return (struct section){0};
    struct cursor bytes = cursor_over(data->d_buf, data->d_size, 0);
    GElf_Chdr packing;
    if (header->sh_flags & SHF_COMPRESSED) {
        cursor_take(&bytes, gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT));
        return gelf_getchdr(section, &packing) ? decompress(bytes, packing.ch_type, packing.ch_size, warnings)
                                               : (struct section){0};
    }
    const char magic[] = {'Z', 'L', 'I', 'B'};
    if (!may_be_zdebug || bytes.left < sizeof magic || memcmp(bytes.data, magic, sizeof magic) != 0)
        return (struct section){bytes.data, bytes.left, NULL};
    cursor_take(&bytes, sizeof magic);
    uint64_t size = __builtin_bswap64(cursor_unsigned(&bytes, sizeof size));
    return decompress(bytes, COMPRESSED_ZLIB, size, warnings);
}

static void warn_of_damage(const struct elf_file *file, const char *name, struct warnings *warnings)
{
    warnings_add(warnings, "%s: its section %s is damaged or cut short\nrebuild or reinstall it", file->path, name);
}

struct section section_read(const struct elf_file *file, Elf_Scn *section, struct warnings *warnings)
{
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS || !header.sh_size)
        return (struct section){0};
    const char *name = elf_section_name(file->elf, &header);
    struct section read = contents(file, section, &header, name && !strncmp(name, ".z", 2), warnings);
    if (!read.data)
        warn_of_damage(file, name ? name : "with no name", warnings);
    return read;
}

struct section section_read_named(const struct elf_file *file, const char *name, struct warnings *warnings)
{
    char older_name[64];
    snprintf(older_name, sizeof older_name, ".z%s", name + 1);
    GElf_Shdr header;
    Elf_Scn *section = elf_file_section_named(file, name, &header);
    return section_read(file, section ? section : elf_file_section_named(file, older_name, &header), warnings);
}

struct section section_of_strings(struct section section)
{
    const uint8_t *last = section.size ? memrchr(section.data, '\0', section.size) : NULL;
    section.size = last ? (size_t)(last - section.data) + 1 : 0;
    return section;
}

/* xz does not say beforehand how large the result is. */
static struct section unpack_xz(struct section packed)
{
    VECTOR(uint8_t) bytes = {0};
    lzma_stream stream = {.next_in = packed.data, .avail_in = packed.size};
    lzma_ret result = lzma_stream_decoder(&stream, XZ_MEMORY_LIMIT, 0);
    while (result == LZMA_OK && bytes.count / MAX_RATIO <= packed.size &&
           vector_reserve(&bytes.items, &bytes.capacity, bytes.count, 1)) {
        stream.next_out = bytes.items + bytes.count;
        stream.avail_out = bytes.capacity - bytes.count;
        result = lzma_code(&stream, LZMA_FINISH);
        bytes.count = stream.total_out;
    }
    lzma_end(&stream);
    shortage_note(result == LZMA_MEM_ERROR ? ENOMEM : 0);
    return (struct section){bytes.items, result == LZMA_STREAM_END ? bytes.count : 0, bytes.items};
}

bool section_open_mini_debug_info(const struct elf_file *file, struct elf_file *inner, struct warnings *warnings)
{
    const char name[] = ".gnu_debugdata";
    struct section packed = section_read_named(file, name, warnings);
    if (!packed.data)
        return false;
    struct section image = unpack_xz(packed);
    free(packed.buffer);
    if (elf_file_adopt_image(inner, image.buffer, image.size, file->path, NULL) == GRAPNEL_OK)
        return true;
    warn_of_damage(file, name, warnings);
    return false;
}
