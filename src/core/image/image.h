/* An ELF image as the loader laid it out, read through a memory reader. Signal-safe. */
#pragma once

#include "core/base/memory.h"

#include <elf.h>

/* Longer build ids are cut to this, on both sides of every comparison. */
enum {
    BUILD_ID_CAPACITY = 32
};

struct image {
    struct memory *memory;
    uint64_t bias; /* added to the file's addresses */
    const Elf64_Phdr *segments;
    size_t segment_count;
};

/* From the ELF header at `address`. */
bool image_from_header(struct image *image, struct memory *memory, uint64_t address, uint64_t bias);

/* The first segment of a type, or NULL. */
const Elf64_Phdr *image_segment(const struct image *image, uint32_t type);
/* The loaded segment that holds `address`, or NULL. */
const Elf64_Phdr *image_segment_at(const struct image *image, uint64_t address);
/* From `address` to the end of the readable segment that holds it. */
struct cursor image_bytes_from(const struct image *image, uint64_t address);
/* These are empty if the image has none. */
struct cursor image_note(const struct image *image, const char *owner, uint32_t type);
struct cursor image_build_id(const struct image *image);

/* Whether Go's linker made it. */
bool image_is_go(const struct image *image);
