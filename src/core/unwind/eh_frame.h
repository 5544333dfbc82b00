/* Finds and parses entries of .eh_frame and .debug_frame. Signal-safe. */
#pragma once

#include "core/image/image.h"

/* One function's FDE, with what it needs of its CIE. */
struct frame_entry {
    uint64_t start, end;
    struct cursor common_instructions, instructions;
    uint64_t address, common_address; /* of the two records */
    uint64_t code_alignment;
    uint64_t data_alignment; /* two's complement */
    uint64_t return_register;
    uint8_t pointer_encoding;
    bool is_signal_frame;
};

/* False if no entry covers `address`, or if the tables are damaged. */
bool eh_frame_find(const struct image *image, uint64_t address, struct frame_entry *entry);

/* A whole section, for files that have no search table. */
struct frame_section {
    struct cursor bytes; /* at the section's address in the target, if it is loaded */
    bool is_debug_frame;
    uint64_t bias; /* added to the addresses in .debug_frame */
};

/* Takes the first usable entry at or after `*offset`, and moves that past it. False at the section's end. */
bool frame_section_next(const struct frame_section *section, uint64_t *offset, struct frame_entry *entry);

/* Reads a pointer in one of the DW_EH_PE encodings. */
uint64_t eh_frame_pointer(struct cursor *cursor, uint8_t encoding);
