#include "outside/target/file_image.h"

#include "core/base/macros.h"
#include "core/base/system.h"

#include <stdlib.h>

static struct cursor bytes_from(const struct file_image *laid_out, uint64_t address)
{
    const Elf64_Phdr *segment = image_segment_at(&laid_out->image, address);
    struct cursor bytes = laid_out->bytes;
    if (!segment)
        return cursor_over(NULL, 0, address);
    cursor_take(&bytes, segment->p_offset);
    bytes = cursor_split(&bytes, segment->p_filesz);
    cursor_take(&bytes, address - laid_out->image.bias - segment->p_vaddr);
    return bytes;
}

static const void *view(struct memory *memory, uint64_t address, size_t size)
{
    struct cursor bytes = bytes_from((const struct file_image *)memory, address);
    return cursor_take(&bytes, size);
}

size_t file_image_read(const struct file_image *laid_out, uint64_t address, void *into, size_t size)
{
    struct cursor bytes = bytes_from(laid_out, address);
    size = LESSER(size, bytes.left);
    if (size)
        memcpy(into, bytes.data, size);
    return size;
}

bool file_image_open(struct file_image *laid_out, const struct elf_file *file, uint64_t bias)
{
    size_t size = 0;
    const char *bytes = elf_rawfile(file->elf, &size);
    *laid_out = (struct file_image){.memory = {view}, .bytes = cursor_over(bytes, size, 0)};
    struct buffer_memory whole = buffer_memory_over(bytes, size, 0);
    struct image image;
    if (!image_from_header(&image, &whole.memory, 0, 0))
        return false;
    Elf64_Phdr *segments = calloc(image.segment_count + 1, sizeof *segments);
    for (size_t i = 0; segments && i < image.segment_count; i++) {
        segments[i] = image.segments[i];
        segments[i].p_memsz = segments[i].p_filesz;
    }
    laid_out->image = (struct image){&laid_out->memory, bias, segments, segments ? image.segment_count : 0};
    return segments != NULL;
}

void file_image_close(struct file_image *laid_out)
{
    free((void *)laid_out->image.segments);
    laid_out->image = (struct image){0};
}

bool image_extent(const struct image *image, uint64_t *start, uint64_t *end)
{
    uint64_t low = UINT64_MAX;
    uint64_t high = 0;
    for (const Elf64_Phdr *segment = image->segments; segment < image->segments + image->segment_count; segment++) {
        if (segment->p_type == PT_LOAD) {
            low = LESSER(low, segment->p_vaddr);
            high = GREATER(high, segment->p_vaddr + segment->p_memsz);
        }
    }
    *start = image->bias + ROUND_DOWN(low, SMALL_PAGE);
    *end = image->bias + ROUND_UP(high, SMALL_PAGE);
    return low < high && *start < *end;
}
