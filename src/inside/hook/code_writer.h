/* Changes code that other threads may be running. */
#pragma once

#include "core/arch/patch.h"
#include "core/image/image.h"

#include <grapnel/error.h>

#include <elf.h>

/* Makes the pages of a range writable, on top of the `protection` that they have. Seal the same range afterwards. */
enum grapnel_status pages_unseal(uintptr_t address, size_t size, int protection, struct grapnel_error *error);
void pages_seal(uintptr_t address, size_t size, int protection);
int segment_protection(const struct image *image, const Elf64_Phdr *segment);

enum grapnel_status code_write(const struct patch_write *write, int protection, struct grapnel_error *error);
/* Fills a new stub. */
enum grapnel_status code_write_stub(uintptr_t stub, const uint8_t code[PATCH_STUB_SIZE], struct grapnel_error *error);

/* Returns once no processor can still run instructions that it fetched before the writes so far. */
void code_synchronise(void);
