/* Several plugins may each define the function, and come and go, while the library has one pointer to go on through. So
 * that pointer leads to a dispatcher, which finds the original that the present call was meant for. */
#pragma once

#include "inside/record/overrides/original.h"

/* What stands at the plugin's entry. Also makes the symbol's dispatcher. Call with the engine's lock held. */
enum grapnel_status plugin_gate_make(struct original *original, uint32_t symbol, struct grapnel_error *error);

uintptr_t plugin_dispatcher(uint32_t symbol);
