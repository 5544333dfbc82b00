/* An ELF file's bytes, read as the loader would lay them out. */
#pragma once

#include "outside/symbols/elf_file.h"

/* Must not move once it is open. Each segment is cut to what the file holds of it. */
struct file_image {
    struct memory memory;
    struct cursor bytes; /* the whole file */
    struct image image;
};

/* Borrows the file's bytes. False if it is no 64-bit ELF file, or for lack of memory. Close it either way. */
bool file_image_open(struct file_image *laid_out, const struct elf_file *file, uint64_t bias);
void file_image_close(struct file_image *laid_out);

/* How many bytes it could read, from the first. */
size_t file_image_read(const struct file_image *laid_out, uint64_t address, void *into, size_t size);

/* The page-aligned addresses, with the bias, from an image's first loaded byte to its last. False if it loads none. */
bool image_extent(const struct image *image, uint64_t *start, uint64_t *end);
