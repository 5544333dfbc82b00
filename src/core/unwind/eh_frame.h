/* Finds and parses the .eh_frame entry that covers an address. Signal-safe. */
#pragma once

#include "core/image/image.h"

/* One function's FDE, with what it needs of its CIE. */
struct frame_entry {
    uint64_t start, end;
    struct cursor common_instructions, instructions;
    uint64_t code_alignment;
    uint64_t data_alignment; /* two's complement */
    uint64_t return_register;
    uint8_t pointer_encoding;
    bool is_signal_frame;
};

/* False if no entry covers `address`, or if the tables are damaged. */
bool eh_frame_find(const struct image *image, uint64_t address, struct frame_entry *entry);

/* Reads a pointer in one of the DW_EH_PE encodings. */
uint64_t eh_frame_pointer(struct cursor *cursor, uint8_t encoding);
