/* The header of a unit's line program: how to run it, and the source files that it names. */
#pragma once

#include "outside/symbols/dwarf/unit.h"

struct source_name {
    struct dwarf_value name;
    uint64_t directory;
    const char *path; /* NULL until it is asked for */
};

struct line_header {
    struct dwarf_unit *unit;
    struct dwarf_format format;
    struct cursor program;
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
    const uint8_t *operand_counts; /* of the standard opcodes, from 1 */

    const char *build_directory;
    VECTOR(struct source_name) directories, files;
};

/* `header` starts zeroed. False if the unit has no lines, or they are damaged; free it either way. */
bool line_header_read(struct line_header *header, const struct die *root);
/* A file's name with its directories, or NULL. It lasts as long as the module. */
const char *line_header_path(struct line_header *header, uint64_t file);
void line_header_free(struct line_header *header);
