/* An ELF file, open for reading through libelf. */
#pragma once

#include "core/image/image.h"

#include <grapnel/error.h>

#include <gelf.h>

/* Lower-case hex; empty if there is none. */
struct build_id {
    char hex[2 * BUILD_ID_CAPACITY + 1];
};

struct elf_file {
    Elf *elf; /* NULL if it is not open */
    int fd;
    struct build_id build_id;
};

struct build_id build_id_from(const uint8_t *bytes, size_t size);

/* Takes `fd`, also on failure. -1 fails with the reason in errno. `path` is for messages. */
enum grapnel_status elf_file_adopt(struct elf_file *file, int fd, const char *path, struct grapnel_error *error);
/* Lets go of the descriptor, which libdw needs only at first. */
void elf_file_close_descriptor(struct elf_file *file);
void elf_file_close(struct elf_file *file);

/* The first section of a type, or NULL. */
Elf_Scn *elf_file_section(const struct elf_file *file, uint32_t type);
bool elf_file_has_dwarf(const struct elf_file *file);
