/* Stands between a patched function's callers and its hooks, where those callers were compiled to rely on how little
 * the function does. See clobbers.h. Call with the engine's lock held. */
#pragma once

#include "inside/hook/function_code.h"
#include "inside/hook/stub_pool.h"

/* If the function needs one, puts it behind `*slot`, and changes `*slot` to the one that the keeper goes on through. */
enum grapnel_status keeper_insert(const struct patch_function *function, unsigned knowledge, _Atomic uintptr_t **slot,
                                  struct grapnel_error *error);
