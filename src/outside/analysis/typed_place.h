/* Finds the address in a target that a user has typed. */
#pragma once

#include "outside/target/target.h"

/* Hex, or one of these with or without +OFFSET or -OFFSET: [MODULE!]NAME, MODULE, or a register of `thread`, which may
 * be NULL. */
enum grapnel_status typed_place_address(struct target *target, struct target_thread *thread, const char *text,
                                        uint64_t *address, struct grapnel_error *error);

/* Decimal unless it begins with 0x. False if that is not all of `text`. */
bool typed_place_number(const char *text, uint64_t *number);

/* typed_place_address and places_name. A function's name and size is the return address of its last call, as in a
 * stack. */
enum grapnel_status typed_place_name(struct target *target, struct target_thread *thread, const char *text,
                                     struct frame *frame, struct grapnel_error *error);
