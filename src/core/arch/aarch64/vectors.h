/* Saves the vector registers at their whole width, since a system call or libc's memcpy cuts SVE's short.
 *
 * vectors.S has the routines. They change only x16 and the flags, and take the area in x17:
 *   a64_push_vectors   moves the stack pointer down, and saves them all there; then leaves SME's streaming mode, as C
 * needs a64_load_vectors   puts them all back, and the mode a64_save_results   saves again those of the result
 * registers that have a bit in w15, from A64_FIRST_VECTOR_RESULT
 */
#pragma once

/* In struct clobbers: x0 and x1, v0 to v7, and the predicates. */
#define A64_FIRST_VECTOR_RESULT 2
#define A64_PREDICATE_RESULTS 10

#ifndef __ASSEMBLER__
/* Call this before any of them can run. */
void a64_measure_vectors(void);
#endif
