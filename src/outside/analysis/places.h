/* Searches and names across all the modules of a target. */
#pragma once

#include "outside/target/target.h"

/* `symbol->address` is the target's. Returns false to end the search. */
typedef bool place_visitor(const struct module *module, const struct grapnel_symbol *symbol, void *context);

/* As grapnel_symbols_search. GRAPNEL_NOT_FOUND if the pattern names a module that the target does not have. */
enum grapnel_status places_search(struct target *target, const char *pattern, unsigned flags, place_visitor *visit,
                                  void *context, struct grapnel_error *error);
enum grapnel_status places_no_such_module(const char *pattern, struct grapnel_error *error);

/* A glob that matches only `name`, and then `ending`. Keeps the `!` after a module. To be freed; NULL without memory.
 */
char *places_literal_pattern(const char *name, const char *ending);

/* As target_name, but a variable names an address too. */
enum grapnel_status places_name(struct target *target, uint64_t address, struct frame *frame,
                                struct grapnel_error *error);
