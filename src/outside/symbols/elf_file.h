/* An ELF file of any CPU, open for reading through libelf. */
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
    char *path;
    void *image;         /* its bytes, if it came from memory */
    struct Dwfl *linker; /* owns `elf`, once an object file has been relocated */
};

struct build_id build_id_from(const uint8_t *bytes, size_t size);

/* Takes `fd`, also on failure. -1 fails with the reason in errno. `path` is for messages, and to find other files. */
enum grapnel_status elf_file_adopt(struct elf_file *file, int fd, const char *path, struct grapnel_error *error);
/* The same with no mapping, which is quicker for a look at its headers. */
enum grapnel_status elf_file_peek(struct elf_file *file, int fd, const char *path, struct grapnel_error *error);
/* The same for a file's bytes in memory from malloc, such as a copy of the vDSO. NULL fails as out of memory. */
enum grapnel_status elf_file_adopt_image(struct elf_file *file, void *image, size_t size, const char *path,
                                         struct grapnel_error *error);
/* Gives the sections of an object file or a kernel module addresses, and applies them to its DWARF. Does nothing to
 * any other file. Needs the descriptor. */
void elf_file_relocate(struct elf_file *file);
/* Whether that has failed, or is still to be done. */
bool elf_file_has_unrelocated_dwarf(const struct elf_file *file);
/* Lets go of the descriptor, which libdw needs only at first. */
void elf_file_close_descriptor(struct elf_file *file);
void elf_file_close(struct elf_file *file);

/* Zeroed if the file is closed. */
GElf_Ehdr elf_file_header(const struct elf_file *file);
/* NULL starts, and ends. Fills in `header`. */
Elf_Scn *elf_file_next_section(const struct elf_file *file, Elf_Scn *section, GElf_Shdr *header);
/* NULL if it is damaged. */
const char *elf_section_name(Elf *elf, const GElf_Shdr *header);
/* The first section of a type, or NULL. */
Elf_Scn *elf_file_section(const struct elf_file *file, uint32_t type);
/* The last section of a name, or NULL: in a .dwo, gcc puts each type unit in one before it. Fills in `header`. */
Elf_Scn *elf_file_section_named(const struct elf_file *file, const char *name, GElf_Shdr *header);
/* The lowest address of any code. */
uint64_t elf_file_code_start(const struct elf_file *file);
bool elf_file_has_dwarf(const struct elf_file *file);
/* Whether its table of sections is missing, though its header promises one. */
bool elf_file_is_truncated(const struct elf_file *file);
