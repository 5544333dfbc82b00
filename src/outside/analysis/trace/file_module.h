/* Shows a module's file to the patch planner. */
#pragma once

#include "core/arch/patch.h"
#include "core/image/image.h"

struct file_module {
    struct patch_module module;
    const struct image *image;
    uint64_t low, size; /* of the addresses that may be asked about */
    uint8_t *pointed;   /* a bit for each, made on first use */
};

/* Borrows `image`. */
struct file_module file_module_over(const struct image *image, uint64_t low, uint64_t size);
void file_module_free(struct file_module *module);
