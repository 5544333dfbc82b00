/* The contents of an ELF file's sections, decompressed. libelf's own way is three times slower, and lacks zstd. */
#pragma once

#include "core/base/cursor.h"
#include "outside/symbols/elf_file.h"
#include "outside/symbols/warnings.h"

/* Empty if it is missing or damaged. Borrows the file. */
struct section {
    const uint8_t *data;
    size_t size;
    void *buffer; /* to free, if it was compressed */
};

struct section section_read(const struct elf_file *file, Elf_Scn *section, struct warnings *warnings);
/* For ".debug_NAME", it also finds the older ".zdebug_NAME". */
struct section section_read_named(const struct elf_file *file, const char *name, struct warnings *warnings);
/* Drops what follows the last NUL, so that section_string need not look for one. */
struct section section_of_strings(struct section section);

/* Opens the ELF file of symbols that MiniDebugInfo keeps inside `file`. False if there is none. */
bool section_open_mini_debug_info(const struct elf_file *file, struct elf_file *inner, struct warnings *warnings);

/* From `offset` to the end. Its addresses are offsets in the section. */
static inline struct cursor section_cursor(const struct section *section, uint64_t offset)
{
    struct cursor cursor = cursor_over(section->data, section->size, 0);
    cursor_take(&cursor, offset);
    return cursor;
}

/* NULL if `offset` is outside. */
static inline const char *section_string(const struct section *strings, uint64_t offset)
{
    return offset < strings->size ? (const char *)strings->data + offset : NULL;
}
