/* Finds places in a target as a user names them, across all its modules. */
#pragma once

#include "outside/target/target.h"

/* `symbol->address` is the target's. Returns false to end the search. */
typedef bool place_visitor(const struct module *module, const struct grapnel_symbol *symbol, void *context);

/* As grapnel_symbols_search. GRAPNEL_NOT_FOUND if the pattern names a module that the target does not have. */
enum grapnel_status places_search(struct target *target, const char *pattern, unsigned flags, place_visitor *visit,
                                  void *context, struct grapnel_error *error);

/* A glob that matches only `name`, and then `ending`. Keeps the `!` after a module. To be freed; NULL without memory.
 */
char *places_literal_pattern(const char *name, const char *ending);

/* Hex, or one of these with or without +OFFSET or -OFFSET: [MODULE!]NAME, MODULE, or a register of `thread`, which may
 * be NULL. */
enum grapnel_status places_parse(struct target *target, struct target_thread *thread, const char *text,
                                 uint64_t *address, struct grapnel_error *error);

/* Decimal unless it begins with 0x. False if that is not all of `text`. */
bool places_parse_number(const char *text, uint64_t *number);

/* As target_name, but a variable names an address too. */
enum grapnel_status places_name(struct target *target, uint64_t address, struct frame *frame,
                                struct grapnel_error *error);
/* places_parse and places_name. A function's name and size is the return address of its last call, as in a stack. */
enum grapnel_status places_name_text(struct target *target, struct target_thread *thread, const char *text,
                                     struct frame *frame, struct grapnel_error *error);
