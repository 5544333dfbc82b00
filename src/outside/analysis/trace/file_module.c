#include "outside/analysis/trace/file_module.h"

#include "core/image/pointers.h"

#include <stdlib.h>

static struct cursor bytes_from(struct patch_module *module, uint64_t address)
{
    return image_bytes_from(((struct file_module *)module)->image, address);
}

static void mark_pointer(uint8_t *pointed, uint64_t offset)
{
    pointed[offset / 8] |= (uint8_t)(1U << offset % 8);
}

static bool points_to(struct patch_module *module, uint64_t address)
{
    struct file_module *file = (struct file_module *)module;
    if (!file->pointed && (file->pointed = calloc(file->size / 8 + 1, 1)))
        image_find_pointers(file->image,
                            (struct pointer_search){file->low, file->size, false, mark_pointer, file->pointed});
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
