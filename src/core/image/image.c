#include "core/image/image.h"

#include "core/base/macros.h"

bool image_from_header(struct image *image, struct memory *memory, uint64_t address, uint64_t bias)
{
    Elf64_Ehdr header;
    if (!memory_read(memory, address, &header, sizeof header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_phentsize != sizeof(Elf64_Phdr))
        return false;
    const void *segments = memory->view(memory, address + header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr));
    if (!segments || (uintptr_t)segments % _Alignof(Elf64_Phdr) != 0)
        return false;
    *image = (struct image){memory, bias, segments, header.e_phnum};
    return true;
}

const Elf64_Phdr *image_segment(const struct image *image, uint32_t type)
{
    for (size_t i = 0; i < image->segment_count; i++)
        if (image->segments[i].p_type == type)
            return &image->segments[i];
    return NULL;
}

const Elf64_Phdr *image_segment_at(const struct image *image, uint64_t address)
{
    for (size_t i = 0; i < image->segment_count; i++) {
        const Elf64_Phdr *segment = &image->segments[i];
        if (segment->p_type == PT_LOAD && address - image->bias - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

struct cursor image_bytes_from(const struct image *image, uint64_t address)
{
    const Elf64_Phdr *segment = image_segment_at(image, address);
    if (!segment || !(segment->p_flags & PF_R))
        return cursor_over(NULL, 0, address);
    return memory_cursor(image->memory, address, image->bias + segment->p_vaddr + segment->p_memsz - address);
}

static struct cursor find_note(struct cursor notes, uint64_t alignment, const char *owner, uint32_t wanted)
{
    while (notes.left) {
        uint64_t name_size = cursor_unsigned(&notes, 4);
        uint64_t size = cursor_unsigned(&notes, 4);
        uint64_t type = cursor_unsigned(&notes, 4);
        const uint8_t *name = cursor_take(&notes, name_size);
        cursor_take(&notes, -notes.address % alignment);
        struct cursor content = cursor_split(&notes, size);
        /* Go counts the padding as part of the name. */
        if (name && type == wanted && name_size > strlen(owner) && memcmp(name, owner, strlen(owner) + 1) == 0)
            return content;
        cursor_take(&notes, -notes.address % alignment);
    }
    return cursor_over(NULL, 0, 0);
}

struct cursor image_note(const struct image *image, const char *owner, uint32_t type)
{
    struct cursor content = cursor_over(NULL, 0, 0);
    for (size_t i = 0; i < image->segment_count && !content.left; i++) {
        const Elf64_Phdr *segment = &image->segments[i];
        if (segment->p_type != PT_NOTE)
            continue;
        struct cursor rest = image_bytes_from(image, image->bias + segment->p_vaddr);
        content = find_note(cursor_split(&rest, segment->p_filesz), segment->p_align == 8 ? 8 : 4, owner, type);
    }
    return content;
}

struct cursor image_build_id(const struct image *image)
{
    struct cursor id = image_note(image, ELF_NOTE_GNU, NT_GNU_BUILD_ID);
    return cursor_split(&id, LESSER(id.left, (size_t)BUILD_ID_CAPACITY));
}

bool image_is_go(const struct image *image)
{
    const uint32_t note_of_build_id = 4;
    return image_note(image, "Go", note_of_build_id).left > 0;
}
