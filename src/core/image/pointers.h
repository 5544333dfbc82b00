/* Finds the words of an image that point into a range. In a file the relocations are loaded too, so their addends are
 * among those. Signal-safe. */
#pragma once

#include "core/base/macros.h"
#include "core/base/system.h"
#include "core/image/image.h"

struct pointer_search {
    uint64_t low, size;
    bool is_in_own_memory; /* where the program may have protected some pages */
    void (*found)(uint8_t *marks, uint64_t offset);
    uint8_t *marks;
};

static inline void image_find_pointers(const struct image *image, struct pointer_search search)
{
    for (const Elf64_Phdr *segment = image->segments; segment < image->segments + image->segment_count; segment++) {
        /* In a module that has moved, the loader has written each address. */
        if (segment->p_type != PT_LOAD || (image->bias && !(segment->p_flags & PF_W)))
            continue;
        struct cursor words = image_bytes_from(image, ROUND_UP(image->bias + segment->p_vaddr, sizeof(uint64_t)));
        if (search.is_in_own_memory)
            words = system_readable_part(words, segment->p_filesz);
        while (words.left >= sizeof(uint64_t)) {
            uint64_t offset = cursor_unsigned(&words, sizeof offset) - search.low;
            if (offset < search.size)
                search.found(search.marks, offset);
        }
    }
}
