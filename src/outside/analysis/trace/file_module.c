#include "outside/analysis/trace/file_module.h"

#include <stdlib.h>

static struct cursor bytes_from(struct patch_module *module, uint64_t address)
{
    return image_bytes_from(((struct file_module *)module)->image, address);
}

/* The relocations are loaded too, so their addends are among the words. */
static void find_pointers(struct file_module *file)
{
    const struct image *image = file->image;
    for (const Elf64_Phdr *segment = image->segments; segment < image->segments + image->segment_count; segment++) {
        struct cursor words = image_bytes_from(image, segment->p_vaddr + -segment->p_vaddr % sizeof(uint64_t));
        while (segment->p_type == PT_LOAD && words.left >= sizeof(uint64_t)) {
            uint64_t offset = cursor_unsigned(&words, sizeof(uint64_t)) - file->low;
            if (offset < file->size)
                file->pointed[offset / 8] |= (uint8_t)(1U << offset % 8);
        }
    }
}

static bool points_to(struct patch_module *module, uint64_t address)
{
    struct file_module *file = (struct file_module *)module;
    if (!file->pointed && (file->pointed = calloc(file->size / 8 + 1, 1)))
        find_pointers(file);
    uint64_t offset = address - file->low;
    return !file->pointed || offset >= file->size || file->pointed[offset / 8] >> offset % 8 & 1;
}

struct file_module file_module_over(const struct image *image, uint64_t low, uint64_t size)
{
    return (struct file_module){{bytes_from, points_to}, image, low, size, NULL};
}

void file_module_free(struct file_module *module)
{
    free(module->pointed);
}
