/* The forms in which DWARF writes a value. */
#pragma once

#include "outside/symbols/dwarf/file.h"

/* As it was written: what it means depends on the form and the unit. An inline string's number is its address. */
struct dwarf_value {
    uint64_t number;
    unsigned form;
};

enum {
    FORM_SIZE_VARIES = UINT8_MAX
};

/* In bytes. An unknown form's size varies, and reading it fails. */
uint8_t form_size(struct dwarf_format format, uint64_t form);
struct dwarf_value form_read(struct dwarf_format format, struct cursor *cursor, uint64_t form);
bool form_is_address_index(unsigned form);
/* Whether it is a reference by an offset from the start of the unit. */
bool form_is_within_unit(unsigned form);
