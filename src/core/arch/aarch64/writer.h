/* Assembles the few instructions that stubs are made of. Stubs lie in pages without BTI, so they need no landing pads.
 */
#pragma once

#include "core/arch/aarch64/instruction.h"
#include "core/arch/emitter.h"
#include "core/arch/patch.h"

/* Fills the bytes with traps first. Literals are taken from the end of the capacity. */
struct emitter a64_writer_over(uint8_t *bytes, size_t capacity, uint64_t address);

void a64_put(struct emitter *writer, uint32_t word);
void a64_put_jump(struct emitter *writer, uint64_t target);
/* To the address in a register. Only these two may lead to a function's landing pad: A64_IP0 and A64_IP1. */
void a64_put_jump_to(struct emitter *writer, unsigned number);
void a64_put_address(struct emitter *writer, unsigned number, uint64_t near_address);
void a64_put_load(struct emitter *writer, unsigned number, uint64_t near_address);
void a64_put_value(struct emitter *writer, unsigned number, uint64_t value);
/* Of the pointer at any address. A64_IP0 is left at the pointer, as the loader's lazy binding expects. */
void a64_put_jump_through(struct emitter *writer, uint64_t slot);

/* If the function has signed its return address before the patch, takes that back. */
void a64_put_unsigning(struct emitter *writer, struct cursor displaced);
/* The instructions, and a jump to what followed them. */
void a64_put_displaced(struct emitter *writer, struct cursor displaced);

/* The jump to a stub, in place of the last of these instructions. */
bool a64_encode_jump(struct cursor displaced, uintptr_t stub, struct patch_write *write);
