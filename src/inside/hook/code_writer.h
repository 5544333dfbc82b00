/* Changes code that other threads may be running. */
#pragma once

#include "core/arch/patch.h"

#include <grapnel/error.h>

/* Stay executable throughout. Call code_seal with the same range and the rights that it had. */
enum grapnel_status code_unseal(uintptr_t address, size_t size, struct grapnel_error *error);
void code_seal(uintptr_t address, size_t size, int protection);

/* Unseals, stores and seals. */
enum grapnel_status code_write(const struct patch_write *write, int protection, struct grapnel_error *error);

/* Returns once no processor can still run instructions that it fetched before the writes so far. */
void code_synchronise(void);
