/* Each thread's end of its ring. Signal-safe. */
#pragma once

#include <grapnel/error.h>

#include <stdint.h>

enum grapnel_status call_writer_start(struct grapnel_error *error);

/* The command's number for the program, from here on. */
void call_writer_name_executable(uint32_t number);
void call_writer_note_signal_stack(uintptr_t start, uintptr_t size);
