#include "outside/target/user/rebuild.h"

#include "core/base/system.h"
#include "core/image/dynamic.h"
#include "outside/support/files.h"
#include "outside/support/large_memory.h"
#include "outside/support/shortage.h"

enum {
    MAX_WHOLE = 1 << 20,
    MAX_REBUILT = 1 << 30
};

/* The symbolizer tells code from data by a symbol's section, so the file gets one of each. */
enum section_number {
    CODE = 1,
    DATA,
    SYMBOLS,
    NAMES,
    SECTION_COUNT
};

static bool adopt(struct elf_file *file, void **bytes, size_t size, const char *path)
{
    void *taken = *bytes;
    *bytes = NULL;
    return elf_file_adopt_image(file, taken, size, path, NULL) == GRAPNEL_OK;
}

bool rebuild_whole(struct target *target, const struct target_module *module, struct elf_file *file)
{
    Elf64_Ehdr header;
    if (!memory_read(&target->memory, module->start, &header, sizeof header))
        return false;
    uint64_t size = GREATER(header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr), module->end - module->start);
    AUTO_FREE void *bytes = size <= MAX_WHOLE ? large_memory_allocate(size) : NULL;
    return bytes && adopt(file, &bytes, target_read(target, module->start, bytes, size), module->path);
}

/* Of data, only the dynamic section is wanted. */
static bool is_wanted(const Elf64_Phdr *segment)
{
    return segment->p_type == PT_DYNAMIC || (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W));
}

/* Each segment goes where it is in memory, so that addresses are offsets. */
static bool copy_segments(struct target *target, const struct target_module *module, const struct image *image,
                          uint8_t *bytes)
{
    Elf64_Phdr *copies = (Elf64_Phdr *)(bytes + module->end - module->start);
    for (size_t i = 0; i < image->segment_count; i++) {
        Elf64_Phdr *segment = &copies[i];
        *segment = image->segments[i];
        uint64_t address = module->bias + segment->p_vaddr;
        segment->p_offset = address - module->start;
        if (is_wanted(segment) &&
            (address < module->start || address > module->end || segment->p_filesz > module->end - address ||
             target_read(target, address, bytes + segment->p_offset, segment->p_filesz) != segment->p_filesz))
            return false;
    }
    return true;
}

static void describe_symbols(const struct target_module *module, struct image image, uint8_t *bytes,
                             Elf64_Shdr sections[SECTION_COUNT])
{
    size_t size = module->end - module->start;
    struct buffer_memory copy = buffer_memory_over(bytes, size, module->start);
    image.memory = &copy.memory;
    struct dynamic dynamic;
    if (!dynamic_open(&image, &dynamic) || dynamic.symbols.address % _Alignof(Elf64_Sym))
        return;
    size_t count = LESSER(dynamic_symbol_count(&dynamic), dynamic.symbols.left / sizeof(Elf64_Sym));
    Elf64_Sym *symbols = (Elf64_Sym *)dynamic.symbols.data;
    for (Elf64_Sym *symbol = symbols; count && symbol < symbols + count; symbol++) {
        const Elf64_Phdr *segment = image_segment_at(&image, module->bias + symbol->st_value);
        if (symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS)
            symbol->st_shndx = segment && segment->p_flags & PF_X ? CODE : DATA;
    }
    sections[DATA] = (Elf64_Shdr){
        .sh_type = SHT_NOBITS, .sh_flags = SHF_ALLOC, .sh_addr = module->start - module->bias, .sh_size = size};
    sections[CODE] = sections[DATA];
    sections[CODE].sh_flags |= SHF_EXECINSTR;
    sections[SYMBOLS] = (Elf64_Shdr){.sh_type = SHT_DYNSYM,
                                     .sh_offset = dynamic.symbols.address - module->start,
                                     .sh_size = count * sizeof(Elf64_Sym),
                                     .sh_link = NAMES,
                                     .sh_entsize = sizeof(Elf64_Sym)};
    sections[NAMES] = (Elf64_Shdr){
        .sh_type = SHT_STRTAB, .sh_offset = dynamic.strings.address - module->start, .sh_size = dynamic.strings.left};
}

bool rebuild_from_segments(struct target *target, const struct target_module *module, struct elf_file *file)
{
    Elf64_Ehdr header;
    struct image image;
    size_t loaded_size = module->end - module->start;
    if (loaded_size > MAX_REBUILT || loaded_size % SMALL_PAGE ||
        !memory_read(&target->memory, module->start, &header, sizeof header) ||
        !image_from_header(&image, &target->memory, module->start, module->bias))
        return false;
    header.e_phoff = loaded_size;
    header.e_shoff = header.e_phoff + image.segment_count * sizeof(Elf64_Phdr);
    header.e_shnum = SECTION_COUNT;
    header.e_shentsize = sizeof(Elf64_Shdr);
    header.e_shstrndx = SHN_UNDEF;
    size_t size = header.e_shoff + SECTION_COUNT * sizeof(Elf64_Shdr);
    AUTO_FREE void *bytes = calloc(1, size);
    shortage_note(bytes ? 0 : ENOMEM);
    if (!bytes || !copy_segments(target, module, &image, bytes))
        return false;
    describe_symbols(module, image, bytes, (Elf64_Shdr *)((uint8_t *)bytes + header.e_shoff));
    memcpy(bytes, &header, sizeof header);
    return adopt(file, &bytes, size, module->path);
}
